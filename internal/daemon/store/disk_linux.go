package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// Sync uses fdatasync, which skips the file system's journal when the size has not changed.
func (f osFile) Sync() error {
	err := unix.Fdatasync(int(f.Fd()))
	for err == unix.EINTR {
		err = unix.Fdatasync(int(f.Fd()))
	}
	if err != nil {
		return &os.PathError{Op: "sync", Path: f.Name(), Err: err}
	}
	return nil
}

// Free implements Disk.
func (d *Directory) Free() int64 {
	var fs unix.Statfs_t
	if err := unix.Statfs(d.path, &fs); err != nil || fs.Blocks == 0 {
		return unknownFree
	}
	blocks := fs.Bavail
	if os.Geteuid() == 0 {
		blocks = fs.Bfree
	}
	return int64(min(blocks*uint64(fs.Frsize), unknownFree))
}
