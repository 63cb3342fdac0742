// Package storetest is a state directory in memory that can fill up and lose power.
package storetest

import (
	"bytes"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"syscall"

	"weir/internal/daemon/store"
)

const sectorSize = 512

// Disk is a store.Disk. It is safe for concurrent use.
type Disk struct {
	// BeforeChange, if set, is called before each write, sync, rename or removal.
	BeforeChange func()
	// BeforeSync, if set, is called before that too, for each sync of a file.
	BeforeSync func()

	mutex                 sync.Mutex
	names, synced         map[string]*content
	full, gone            bool
	capacity              int64
	changes, largestWrite int
}

type content struct{ data, synced []byte }

// New returns a disk that durably holds the files.
func New(files map[string][]byte) *Disk {
	d := &Disk{names: map[string]*content{}, capacity: 1 << 60}
	for name, data := range files {
		d.names[name] = &content{slices.Clone(data), slices.Clone(data)}
	}
	d.synced = maps.Clone(d.names)
	return d
}

// Files returns what a new process would find after kill -9.
func (d *Disk) Files() map[string][]byte {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	files := map[string][]byte{}
	for name, c := range d.names {
		files[name] = slices.Clone(c.data)
	}
	return files
}

// File returns the content of one file, which the caller must not keep.
func (d *Disk) File(name string) []byte {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if c := d.names[name]; c != nil {
		return c.data
	}
	return nil
}

// SyncedFiles returns what a power cut leaves at worst.
func (d *Disk) SyncedFiles() map[string][]byte {
	return d.FilesAfterPowerCut(func() bool { return false })
}

// FilesAfterPowerCut returns what was synced, and those unsynced sectors for which survives says so.
func (d *Disk) FilesAfterPowerCut(survives func() bool) map[string][]byte {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	files := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(d.synced)) {
		c := d.synced[name]
		files[name] = slices.Clone(c.synced)
		for at := 0; at < len(c.data); at += sectorSize {
			if survives() {
				files[name] = overwrite(files[name], c.data[at:min(at+sectorSize, len(c.data))], at)
			}
		}
	}
	return files
}

func overwrite(data, with []byte, at int) []byte {
	data = append(data, make([]byte, max(0, at-len(data)))...)
	return append(data, with[copy(data[at:], with):]...)
}

// Lose removes a file behind the store's back. What has it open can still use it.
func (d *Disk) Lose(name string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	delete(d.names, name)
	delete(d.synced, name)
}

// LoseAll removes the directory itself.
func (d *Disk) LoseAll() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.names, d.synced, d.gone = map[string]*content{}, nil, true
}

// Reclaim implements store.Disk.
func (d *Disk) Reclaim() (wasGone bool, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	wasGone, d.gone = d.gone, false
	return wasGone, nil
}

// Holds implements store.Disk.
func (d *Disk) Holds(name string, open store.File) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return open == file{d, d.names[name]}
}

// SetFull makes each write stop halfway and fail, or work again.
func (d *Disk) SetFull(full bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.full = full
}

// SetCapacity bounds the sum of the files' sizes.
func (d *Disk) SetCapacity(bytes int64) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.capacity = bytes
}

// Used returns the sum of the files' sizes.
func (d *Disk) Used() int64 {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.used()
}

func (d *Disk) used() (bytes int64) {
	for _, c := range d.names {
		bytes += int64(len(c.data))
	}
	return bytes
}

// Free implements store.Disk.
func (d *Disk) Free() int64 {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.free()
}

func (d *Disk) free() int64 { return max(0, d.capacity-d.used()) }

// Names implements store.Disk.
func (d *Disk) Names() ([]string, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return slices.Sorted(maps.Keys(d.names)), nil
}

// Changes counts the writes, syncs, renames and removals.
func (d *Disk) Changes() int {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.changes
}

// LargestWrite returns the most bytes that one write has had.
func (d *Disk) LargestWrite() int {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.largestWrite
}

func (d *Disk) change(do func()) error {
	if d.BeforeChange != nil {
		d.BeforeChange()
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.changes++
	do()
	return nil
}

// Open implements store.Disk.
func (d *Disk) Open(name string) (store.File, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.gone {
		return nil, fs.ErrNotExist
	}
	if d.names[name] == nil {
		d.names[name] = &content{}
	}
	return file{d, d.names[name]}, nil
}

// Rename implements store.Disk.
func (d *Disk) Rename(from, to string) (err error) {
	_ = d.change(func() {
		if d.names[from] == nil {
			err = fs.ErrNotExist
			return
		}
		d.names[to] = d.names[from]
		delete(d.names, from)
	})
	return err
}

// Remove implements store.Disk.
func (d *Disk) Remove(name string) error { return d.change(func() { delete(d.names, name) }) }

// SyncNames implements store.Disk.
func (d *Disk) SyncNames() error { return d.change(func() { d.synced = maps.Clone(d.names) }) }

// Path implements store.Disk.
func (*Disk) Path(name string) string { return name }

type file struct {
	disk *Disk
	*content
}

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	f.disk.mutex.Lock()
	defer f.disk.mutex.Unlock()
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func (f file) Size() (int64, error) {
	f.disk.mutex.Lock()
	defer f.disk.mutex.Unlock()
	return int64(len(f.data)), nil
}

func (f file) WriteAt(p []byte, offset int64) (n int, err error) {
	_ = f.disk.change(func() {
		f.disk.largestWrite = max(f.disk.largestWrite, len(p))
		if f.disk.full {
			p, err = p[:len(p)/2], syscall.ENOSPC
		}
		if room := max(0, int64(len(f.data))+f.disk.free()-offset); int64(len(p)) > room {
			p, err = p[:room], syscall.ENOSPC
		}
		if len(p) > 0 {
			f.data = overwrite(f.data, p, int(offset))
		}
	})
	return len(p), err
}

func (f file) Truncate(size int64) error { return f.disk.change(func() { f.data = f.data[:size] }) }

func (f file) Sync() error {
	if f.disk.BeforeSync != nil {
		f.disk.BeforeSync()
	}
	return f.disk.change(func() { f.synced = append(f.synced[:0], f.data...) })
}

func (file) Close() error { return nil }
