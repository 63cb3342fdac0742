//go:build !linux

package watch

import (
	"os"
	"path/filepath"
	"syscall"
)

// socketAddress returns a name for the socket that is valid until release. A path that
// is too long for an address goes through a temporary link to the directory.
func socketAddress(stateDir string) (address string, release func(), err error) {
	if stateDir, err = filepath.Abs(stateDir); err != nil {
		return "", nil, err
	}
	address = filepath.Join(stateDir, socketName)
	if len(address) < len(syscall.RawSockaddrUnix{}.Path) {
		return address, func() {}, nil
	}
	temporary, err := os.MkdirTemp("", "weir")
	if err != nil {
		return "", nil, err
	}
	link := filepath.Join(temporary, "state")
	release = func() { _ = os.RemoveAll(temporary) } // it removes the link, not what that leads to
	if err := os.Symlink(stateDir, link); err != nil {
		release()
		return "", nil, err
	}
	return filepath.Join(link, socketName), release, nil
}

// restrictBeforeBind can do nothing here, where only a socket's file has a mode.
func restrictBeforeBind(string, string, syscall.RawConn) error { return nil }
