package store

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The rest of the process may as well wait for a sync that takes less than quickSync,
// and for a write of up to quickWrite bytes.
const (
	quickSync  = 2 * time.Millisecond
	quickWrite = 64 << 10
)

// linuxFile syncs with fdatasync, which skips the file system's journal when the
// size has not changed.
type linuxFile struct {
	osFile
	// quick says that the last sync was. Calls are then raw ones, which hold the
	// thread: handing Go's scheduler to another would cost more than the call.
	quick bool
}

func newFile(file *os.File) File { return &linuxFile{osFile: osFile{file}} }

func (f *linuxFile) WriteAt(p []byte, offset int64) (int, error) {
	if f.quick && len(p) <= quickWrite {
		// Unlike pwrite, pwritev takes its offset in the same way on every processor.
		vector := unix.Iovec{Base: unsafe.SliceData(p)}
		vector.SetLen(len(p))
		n, _, errno := unix.RawSyscall6(unix.SYS_PWRITEV, f.Fd(), uintptr(unsafe.Pointer(&vector)), 1, uintptr(offset), uintptr(offset>>32), 0)
		if errno == 0 && int(n) == len(p) {
			return len(p), nil
		}
	}
	return f.osFile.WriteAt(p, offset) // this also says why a raw write fell short
}

func (f *linuxFile) Sync() error {
	call := unix.Syscall
	if f.quick {
		call = unix.RawSyscall
	}
	started, errno := time.Now(), unix.EINTR
	for errno == unix.EINTR {
		_, _, errno = call(unix.SYS_FDATASYNC, f.Fd(), 0, 0)
	}
	if f.quick = time.Since(started) < quickSync; errno != 0 {
		return &os.PathError{Op: "sync", Path: f.Name(), Err: errno}
	}
	return nil
}
