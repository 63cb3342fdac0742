package watch_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"weir/internal/daemon/watch"
	"weir/internal/dev/testbed"
	"weir/message"
	"weir/processor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T, dir string) *watch.Server {
	t.Helper()
	server, err := watch.Listen(dir)
	check(t, err)
	return server
}

func connect(t *testing.T, dir string, filters ...string) *watch.Client {
	t.Helper()
	client, err := watch.Connect(t.Context(), dir, watch.Request{Filters: filters})
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func effect(kind processor.Kind, topic, payload string) processor.Effect {
	return processor.Effect{Kind: kind, Outgoing: message.Outgoing{Message: message.Message{Topic: topic, Payload: payload}, Pipeline: "p"}}
}

func expectLine(t *testing.T, client *watch.Client, want string) {
	t.Helper()
	if line, missed, err := client.Next(); !strings.Contains(string(line), want) {
		t.Fatalf("got %q, %d missed, %v; want %s", line, missed, err, want)
	}
}

func TestEachWatcherGetsTheFatesThatMatchItsFilters(t *testing.T) {
	dir := t.TempDir()
	server := listen(t, dir)
	all, some := connect(t, dir), connect(t, dir, "x", "b/+")
	server.Show([]processor.Effect{
		effect(processor.Received, "a", "1"), effect(processor.Passed, "a", "1"), effect(processor.PublishOutput, "b/out", "1"), effect(processor.Blocked, "b/c", "2"),
	})
	expectLine(t, all, `"topic":"a","payload":"1","pipeline":"p","fate":"passed"`)
	expectLine(t, all, `"fate":"blocked"`)
	expectLine(t, some, `"topic":"b/c","payload":"2","pipeline":"p","fate":"blocked"`)
	server.Close()
	if _, _, err := some.Next(); !errors.Is(err, watch.ErrStopped) {
		t.Errorf("after the daemon stopped: %v", err)
	}
}

func TestTheDaemonIsWatchedOnlyWhileAWatcherIsThere(t *testing.T) {
	dir := t.TempDir()
	server := listen(t, dir)
	defer server.Close()
	if server.Watched() || (*watch.Server)(nil).Watched() {
		t.Error("it is watched by nobody")
	}
	client := connect(t, dir)
	if !server.Watched() {
		t.Error("it is not watched")
	}
	if client.Close(); !testbed.Until(func() bool { return !server.Watched() }) {
		t.Error("it is still watched")
	}
}

func TestAWatcherThatDoesNotReadHoldsNothingUpAndIsToldWhatItMissed(t *testing.T) {
	const messages = 10_000
	dir := t.TempDir()
	server := listen(t, dir)
	defer server.Close() // with a watcher that never reads
	slow, padding := connect(t, dir), strings.Repeat(" ", 1000)
	connect(t, dir)
	for n := range messages {
		server.Show([]processor.Effect{effect(processor.Passed, strconv.Itoa(n), padding)})
	}
	allMissed := 0
	for n := 0; n < messages; {
		line, missed, err := slow.Next()
		if check(t, err); missed == 0 && !strings.Contains(string(line), `"topic":"`+strconv.Itoa(n)+`"`) {
			t.Fatalf("line %d is %.80s", n, line)
		}
		n, allMissed = n+max(missed, 1), allMissed+missed
	}
	if allMissed < messages/2 {
		t.Errorf("it missed only %d lines, so the daemon kept the rest", allMissed)
	}
}

func TestTheSocketIsItsOwnersAloneWhereverTheStateIs(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"state", "@state", filepath.Join(t.TempDir(), strings.Repeat("long", 60))} {
		check(t, os.Mkdir(dir, 0o755))
		server, path := listen(t, dir), filepath.Join(dir, "watch.sock")
		if info, err := os.Stat(path); err != nil || info.Mode() != os.ModeSocket|0o600 {
			t.Errorf("%s: %v, %v", dir, info, err)
		}
		connect(t, dir)
		server.Close()
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			t.Errorf("%s still holds %v", dir, entries)
		}
	}
}

func TestASocketLeftByACrashIsNoDaemonAndIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	crashed, err := net.ListenUnix("unix", &net.UnixAddr{Name: "watch.sock"})
	check(t, err)
	crashed.SetUnlinkOnClose(false)
	check(t, crashed.Close())
	for _, dir := range []string{".", "missing"} {
		if _, err := watch.Connect(t.Context(), dir, watch.Request{}); err == nil || !strings.Contains(err.Error(), "no daemon is running") {
			t.Errorf("%s: %v", dir, err)
		}
	}
	defer listen(t, ".").Close()
	connect(t, ".")
}
