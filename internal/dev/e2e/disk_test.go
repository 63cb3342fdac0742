package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"weir/internal/dev/testbed"
)

var smallDisk = flag.String("small-disk", "", "a folder on a file system of about 8 MiB, which TestADiskFilledByAnOutage fills")

func filesIn(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	files := map[string][]byte{}
	for _, entry := range entries {
		if files[entry.Name()] = []byte{}; entry.Type().IsRegular() {
			files[entry.Name()], _ = os.ReadFile(filepath.Join(dir, entry.Name())) // a running Weir may have removed it
		}
	}
	return files
}

func editFile(t *testing.T, path string, edit func([]byte) []byte) (edited []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	edited = edit(data)
	check(t, os.WriteFile(path, edited, 0o600))
	return edited
}

// outage is a Weir whose output broker cannot be reached.
type outage struct {
	*weir
	here  *peer
	link  *testbed.Proxy
	cloud *testbed.Mock
}

func startOutage(t *testing.T, settings string) outage {
	t.Helper()
	o := outage{cloud: startMock(t, testbed.Manners{})}
	o.link = newProxy(t, o.cloud.Address())
	o.link.SetDown(true)
	o.weir, o.here = uplinkTo(t, o.link.Address(), "3.1.1", settings+passOn)
	return o
}

var kilobyte = strings.Repeat("x", 1000)

func TestDamageCostsOnlyWhatIsDamagedAndTheLogSaysHowMuch(t *testing.T) {
	t.Parallel()
	flip := func(data []byte) []byte {
		data[bytes.LastIndex(data[:len(data)/2], []byte(kilobyte))] ^= 1
		return data
	}
	overwrite := func(data []byte) []byte { clear(data[len(data)/2:]); return data }
	for name, c := range map[string]struct {
		messages, maxLost int
		file              string
		damage            func([]byte) []byte
	}{
		"a bit of the log":   {500, 1, "state.log", flip},
		"half of the log":    {500, 260, "state.log", overwrite},
		"a bit of a segment": {2500, 1, "outbox-*", flip},
		"half of a segment":  {2500, 500, "outbox-*", overwrite},
	} {
		t.Run(name, func(t *testing.T) {
			o := startOutage(t, "")
			o.here.say(numbered("in/a %d"+kilobyte, c.messages)...)
			o.awaitMetric("outbox_messages", c.messages).stop()
			paths, err := filepath.Glob(filepath.Join(o.stateDir(), c.file))
			check(t, err)
			damaged := editFile(t, paths[0], c.damage)
			o.link.SetDown(false)
			o.start().awaitLog("is damaged").awaitMetric("outbox_messages", 0).stop()

			lost := c.messages - len(o.cloud.Record().Accepted)
			said := regexp.MustCompile(`(\d+) waiting messages? (is|are) lost`).FindStringSubmatch(o.Log.String())
			if lost < 1 || lost > c.maxLost || said == nil || said[1] != strconv.Itoa(lost) {
				t.Errorf("%d messages are lost, and the log says %q", lost, said)
			}
			if !slices.ContainsFunc(slices.Collect(maps.Values(filesIn(t, o.stateDir()))), func(data []byte) bool { return bytes.Equal(data, damaged) }) {
				t.Error("there is no copy of the damaged file")
			}
			o.start().awaitReady().expectNoLog("damaged")
		})
	}
}

func TestADiskFilledByAnOutageFreesUpAsTheOutboxDrains(t *testing.T) {
	if *smallDisk == "" {
		t.Skip("it needs -small-disk")
	}
	const messages = 12_000
	dir, err := os.MkdirTemp(*smallDisk, "state")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	o := startOutage(t, fmt.Sprintf("state: {dir: %q}\n", dir))
	o.here.say(numbered("in/a %d"+kilobyte, messages)...)
	o.awaitLog("no space left")
	t.Logf("the disk took %v messages", o.metric("outbox_messages"))
	o.kill()
	o.start().awaitLog("no space left")
	o.link.SetDown(false)
	want := numbered("out/a %d"+kilobyte, messages)
	o.await("the last message", func() bool { return slices.Contains(lines(o.cloud.Record().Accepted), want[messages-1]) })
	o.awaitReady().awaitMetric("outbox_messages", 0).stop()
	o.start().awaitReady()
	o.here.say("in/a end")
	o.await("the end", func() bool { return slices.Contains(lines(o.cloud.Record().Accepted), "out/a end") })
	seen := map[string]bool{} // the kill may repeat what was not yet acknowledged
	got := slices.DeleteFunc(lines(o.cloud.Record().Accepted), func(line string) bool {
		isCopy := seen[line]
		seen[line] = true
		return isCopy
	})
	if !slices.Equal(got, append(want, "out/a end")) {
		t.Errorf("the broker got %d messages for %d", len(got)-1, messages)
	}
}
