package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gofrs/flock"
)

// The files of a state directory.
const (
	logName         = "state.log"
	compactingName  = "state.new"
	lockName        = "lock"
	rejectedName    = "rejected.jsonl"
	oldRejectedName = "rejected.old.jsonl"
)

// Disk is a state directory. Tests put in one that loses power or fills up.
type Disk interface {
	// Open opens a file for reading and writing, creating it if need be.
	Open(name string) (File, error)
	Rename(from, to string) error
	// Remove succeeds for a file that is not there.
	Remove(name string) error
	// SyncNames makes creations, renames and removals durable.
	SyncNames() error
	// Path says where a file is, for messages.
	Path(name string) string
}

// File is a file on a Disk.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
}

// Directory is a Disk in the file system, locked against other processes.
type Directory struct {
	path string
	lock *flock.Flock
}

// Lock creates the directory if need be, private to this user, and locks it.
func Lock(path string) (*Directory, error) {
	if err := makePrivate(path); err != nil {
		return nil, fmt.Errorf("cannot use the state directory: %w; set state.dir to a folder that this user may write to", err)
	}
	d := &Directory{path: path, lock: flock.New(filepath.Join(path, lockName), flock.SetPermissions(0o600))}
	switch locked, err := d.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock the state directory: %w; set state.dir to a folder that this user may write to", err)
	case !locked:
		return nil, fmt.Errorf("the state directory %s is locked: it is in use by another Weir; stop that one, or set another state.dir", path)
	}
	return d, nil
}

// makePrivate leaves the permissions of a folder that holds others' files alone;
// Weir's own files are private either way.
func makePrivate(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	own := []string{logName, compactingName, lockName, rejectedName, oldRejectedName}
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !slices.Contains(own, e.Name()) }) {
		_ = os.Chmod(path, 0o700) // a volume may belong to another user
	}
	_ = syncDirectory(filepath.Dir(path)) // the parent may not be readable
	return nil
}

// Unlock lets another process use the directory.
func (d *Directory) Unlock() error { return d.lock.Unlock() }

// Path implements Disk.
func (d *Directory) Path(name string) string { return filepath.Join(d.path, name) }

// Open implements Disk.
func (d *Directory) Open(name string) (File, error) {
	file, err := os.OpenFile(d.Path(name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return newFile(file), nil
}

// Rename implements Disk.
func (d *Directory) Rename(from, to string) error { return os.Rename(d.Path(from), d.Path(to)) }

// Remove implements Disk.
func (d *Directory) Remove(name string) error {
	if err := os.Remove(d.Path(name)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// SyncNames implements Disk.
func (d *Directory) SyncNames() error { return syncDirectory(d.path) }

func syncDirectory(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it has no such call
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }
