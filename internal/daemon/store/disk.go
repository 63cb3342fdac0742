package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// The files of a state directory.
const (
	logName         = "state.log"
	compactingName  = "state.new"
	bookmarkName    = "bookmark"
	segmentPrefix   = "outbox-"
	fillingName     = "file.new"
	tornName        = "state.torn"
	damagedSuffix   = ".damaged"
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
	// Names lists the files.
	Names() ([]string, error)
	// Free returns how many more bytes may be written, or a huge number if that is not known.
	Free() int64
	// Holds reports whether a name still leads to the open file.
	Holds(name string, file File) bool
	// Reclaim creates and locks the directory anew, if it was gone.
	Reclaim() (wasGone bool, err error)
	// Path says where a file is, for messages.
	Path(name string) string
}

// unknownFree is what Free returns where the system does not tell.
const unknownFree = 1 << 60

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
	// lockFile is what the lock is on.
	lockFile fs.FileInfo
	// lost says why the directory could not be reclaimed. It may be another process's, so nothing in it is changed.
	lost error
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
	d.lockFile, _ = os.Stat(d.Path(lockName)) // without it, Reclaim locks anew
	return d, nil
}

// Reclaim implements Disk.
func (d *Directory) Reclaim() (wasGone bool, err error) {
	if present, err := os.Stat(d.Path(lockName)); err == nil && os.SameFile(present, d.lockFile) {
		d.lost = nil // it has been put back
		return false, nil
	}
	next, err := Lock(d.path)
	if err != nil {
		d.lost = err
		return true, err
	}
	_ = d.Unlock() // that file has no name any more
	*d = *next
	return true, nil
}

// Holds implements Disk.
func (d *Directory) Holds(name string, file File) bool {
	named, err := os.Stat(d.Path(name))
	return err == nil && os.SameFile(named, file.(osFile).identity)
}

// Exists reports whether a Weir has kept its state in a directory. It changes nothing.
func Exists(path string) (bool, error) {
	_, err := os.Stat(filepath.Join(path, logName))
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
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
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !isOwn(e.Name()) }) {
		_ = os.Chmod(path, 0o700) // a volume may belong to another user
	}
	_ = syncDirectory(filepath.Dir(path)) // the parent may not be readable
	return nil
}

func isOwn(name string) bool {
	fixed := []string{logName, compactingName, bookmarkName, fillingName, tornName, lockName, rejectedName, oldRejectedName}
	return slices.Contains(fixed, name) || strings.HasPrefix(name, segmentPrefix) || strings.HasSuffix(name, damagedSuffix) ||
		strings.HasSuffix(name, ".sock")
}

// Unlock lets another process use the directory.
func (d *Directory) Unlock() error { return d.lock.Unlock() }

// Path implements Disk.
func (d *Directory) Path(name string) string { return filepath.Join(d.path, name) }

// Open implements Disk.
func (d *Directory) Open(name string) (File, error) {
	if d.lost != nil {
		return nil, d.lost
	}
	file, err := os.OpenFile(d.Path(name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	identity, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return osFile{file, identity}, nil
}

// Rename implements Disk.
func (d *Directory) Rename(from, to string) error {
	if d.lost != nil {
		return d.lost
	}
	return os.Rename(d.Path(from), d.Path(to))
}

// Remove implements Disk.
func (d *Directory) Remove(name string) error {
	if d.lost != nil {
		return d.lost
	}
	if err := os.Remove(d.Path(name)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// Names implements Disk.
func (d *Directory) Names() ([]string, error) {
	dir, err := os.Open(d.path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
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

type osFile struct {
	*os.File
	identity fs.FileInfo
}

func (f osFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }

// writeWhole stores a file that has its name only once it is complete. The name is
// durable after SyncNames.
func writeWhole(disk Disk, name string, content io.Reader) error {
	err := fill(disk, content)
	if err == nil {
		err = disk.Rename(fillingName, name)
	}
	if err != nil {
		_ = disk.Remove(fillingName) // or the next attempt does it
	}
	return err
}

func fill(disk Disk, content io.Reader) error {
	if err := disk.Remove(fillingName); err != nil {
		return err
	}
	file, err := disk.Open(fillingName)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(io.NewOffsetWriter(file, 0), content); err != nil {
		return err
	}
	return file.Sync()
}
