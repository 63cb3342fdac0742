package watch

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strconv"
	"syscall"
)

// ErrStopped ends a watch whose daemon has gone.
var ErrStopped = errors.New("the daemon has stopped")

// Client is a connection to a running daemon.
type Client struct {
	connection net.Conn
	lines      *bufio.Reader
	release    func() bool
}

// Request says what a watcher wants to hear of.
type Request struct {
	// Filters choose the messages. Without any, all are chosen.
	Filters []string `json:"filters"`
	// Counts asks for a Count of each arrival and pass, in place of the fates.
	Counts bool `json:"counts"`
}

// Connect returns once the daemon is watching. The end of ctx closes the client.
func Connect(ctx context.Context, stateDir string, request Request) (*Client, error) {
	connection, err := dial(ctx, stateDir)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("no daemon is running on the state directory %s; give the -c and the WEIR_STATE_DIR, if any, that weir run has", stateDir)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("permission denied: only a user who may read the state in %s can watch; try sudo", stateDir)
	case err != nil:
		return nil, fmt.Errorf("cannot reach the daemon: %w", err)
	}
	c := &Client{connection: connection, lines: bufio.NewReaderSize(connection, 64<<10)}
	c.release = context.AfterFunc(ctx, func() { _ = connection.Close() })
	err = json.NewEncoder(connection).Encode(request)
	if err == nil {
		_, _, err = c.Next()
	}
	if err != nil {
		c.Close()
		return nil, ErrStopped
	}
	return c, nil
}

// Next waits for a line, or for the count of those that were missed at this point.
func (c *Client) Next() (line []byte, missed int, err error) {
	if line, err = c.lines.ReadBytes('\n'); err != nil {
		return nil, 0, ErrStopped
	}
	if count, isGap := bytes.CutPrefix(line, []byte(missedPrefix)); isGap {
		missed, err = strconv.Atoi(string(bytes.TrimRight(count, "}\n")))
		return nil, missed, err
	}
	return line, 0, nil
}

// Idle reports whether all that has come has been read.
func (c *Client) Idle() bool { return c.lines.Buffered() == 0 }

// Close ends the watch.
func (c *Client) Close() {
	c.release()
	_ = c.connection.Close() // nothing is left to send
}
