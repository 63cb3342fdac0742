package watch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// socketAddress returns a name for the socket that is valid until release. A path that
// is too long for an address goes through a descriptor of the directory.
func socketAddress(stateDir string) (address string, release func(), err error) {
	// Without the ./, a directory whose name starts with @ would give an abstract socket, which anybody can open.
	address = filepath.Join(stateDir, socketName)
	if !filepath.IsAbs(address) {
		address = "./" + address
	}
	if len(address) < len(syscall.RawSockaddrUnix{}.Path) {
		return address, func() {}, nil
	}
	directory, err := os.Open(stateDir)
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", directory.Fd(), socketName), func() { _ = directory.Close() }, nil
}

// restrictBeforeBind leaves no moment in which a lax umask lets others connect.
func restrictBeforeBind(_, _ string, socket syscall.RawConn) error {
	var err error
	failed := socket.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), socketMode) })
	return cmp.Or(failed, err)
}
