package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

const (
	socketName = "watch.sock"
	// socketMode is that of the state's files, since lines show what those hold.
	socketMode = 0o600
)

func listen(stateDir string) (net.Listener, error) {
	path := filepath.Join(stateDir, socketName)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	address, release, err := socketAddress(stateDir)
	if err != nil {
		return nil, err
	}
	defer release()
	listener, err := (&net.ListenConfig{Control: restrictBeforeBind}).Listen(context.Background(), "unix", address)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false) // by then the address may name another file
	if err := os.Chmod(path, socketMode); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func dial(ctx context.Context, stateDir string) (net.Conn, error) {
	address, release, err := socketAddress(stateDir)
	if err != nil {
		return nil, err
	}
	defer release()
	return new(net.Dialer).DialContext(ctx, "unix", address)
}
