package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"weir/internal/dev/testbed"
)

// What ends and moves select changes if a message is taken twice. Each stint has groups
// of its own, so that one such message spoils one stint and not all that follow.
const exactPipelines = `pipelines:
  - {name: ends, from: in/+, group_by: [topic, stint], steps: [window: {length: 5, select: [first, last]}], to: 'out/%[1]s/ends/{topic.1}'}
  - {name: moves, from: in/+, group_by: [topic, stint], steps: [deadband: {field: noise, change: 4}], to: 'out/%[1]s/moves/{topic.1}'}
  - {name: all, from: in/+, steps: [window: {time: 200ms, select: all}], to: 'out/%[1]s/all/{topic.1}'}`

type selection struct {
	topic   string
	reading int
}

// selections returns the set that a run has published.
func (l *ledger) selections(run string) map[selection]bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	set := map[selection]bool{}
	for topic, numbers := range l.firsts {
		if rest, ok := strings.CutPrefix(topic, "out/"+run); ok {
			for _, n := range numbers {
				set[selection{rest, n}] = true
			}
		}
	}
	return set
}

// awaitAll waits for every reading from the pipeline all. The others have then published theirs.
func (l *ledger) awaitAll(t *testing.T, run string, readings int) {
	t.Helper()
	heard := func() (count int) {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		for device := range devices {
			count += len(l.firsts[fmt.Sprint("out/", run, "/all/", device)])
		}
		return count
	}
	if !testbed.Until(func() bool { return heard() == readings }) {
		t.Fatalf("the %s run has published %d of %d readings", run, heard(), readings)
	}
}

// differences returns the selections that only one of two runs made, and the stints that they lie in.
func differences(a, b map[selection]bool) (selections int, stints map[int]bool) {
	stints = map[int]bool{}
	union := maps.Clone(a)
	maps.Copy(union, b)
	for s := range union {
		if a[s] != b[s] {
			selections++
			stints[s.reading/stintLength] = true
		}
	}
	return selections, stints
}

// compareThroughFaults kills and cuts off one Weir, leaves a second one in peace, and
// returns in how many stints their selections differ. No reading may be lost.
func compareThroughFaults(t *testing.T, address, version string) (spoiledStints int) {
	t.Helper()
	link := newProxy(t, address)
	w := startWeir(t, on(link.Address(), version)+fmt.Sprintf(exactPipelines, "shaken"))
	startWeir(t, on(address, version)+fmt.Sprintf(exactPipelines, "calm"))
	heard := collect(t, address)
	readings := underLoad(t, w, address, 400*time.Millisecond, fault{"kill -9", w.crash}, fault{"TCP cut", link.Cut})
	heard.awaitAll(t, "calm", readings)
	heard.awaitAll(t, "shaken", readings)
	calm := heard.selections("calm")
	if selected := len(calm) - readings; selected < readings/3 {
		t.Fatalf("the undisturbed run selected only %d of %d readings", selected, readings)
	}
	different, stints := differences(calm, heard.selections("shaken"))
	t.Logf("none lost; %d of %d selections differ, in %d stints", different, len(calm)-readings, len(stints))
	return len(stints)
}

func TestSelectionsStayTheSameThroughFaults(t *testing.T) {
	overVersions(t, func(t *testing.T, version string) {
		b := startMosquitto(t, door{}, longQueue, "set_tcp_nodelay true")
		// A fault that strikes while the broker resends leaves a doubt, and then a message is taken again.
		if spoiled := compareThroughFaults(t, b.address, version); spoiled > 2+*faultCount/20 {
			t.Errorf("%d faults changed the selections %d times", *faultCount, spoiled)
		}
	})
}

func TestANewMessageWithAReusedIDAndAnEqualPayloadIsNeverSkipped(t *testing.T) {
	type delivery struct {
		id  uint16
		dup bool
	}
	cases := map[string]struct {
		before, after []delivery
		sessionLost   bool
		taken         int
	}{
		"resent as MQTT says":        {before: []delivery{{7, false}, {8, false}}, after: []delivery{{7, true}, {8, true}}, taken: 2},
		"no DUP":                     {before: []delivery{{7, false}}, after: []delivery{{7, false}}, taken: 2},
		"renumbered from 1":          {before: []delivery{{1, false}}, after: []delivery{{1, true}}, taken: 2},
		"a new session":              {before: []delivery{{7, false}}, after: []delivery{{7, true}}, sessionLost: true, taken: 2},
		"after the opening run ends": {before: []delivery{{7, false}, {8, false}}, after: []delivery{{9, false}, {8, true}}, taken: 4},
	}
	overVersions(t, func(t *testing.T, version string) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				b := startMock(t, testbed.Manners{})
				w := startWeir(t, on(b.Address(), version)+"pipelines: [{name: p, from: in, steps: [window: {time: 1h, select: all}], to: out}]")
				deliver := func(deliveries []delivery) {
					want := b.Record().Acknowledgements + len(deliveries)
					for _, d := range deliveries {
						check(t, b.Deliver(d.id, d.dup, "in", "ON"))
					}
					w.await("acknowledgements", func() bool { return b.Record().Acknowledgements == want })
				}
				deliver(c.before)
				w.kill()
				b.Cut(c.sessionLost)
				w.start().awaitReady()
				deliver(c.after)
				w.awaitMetric("held_messages", c.taken)
			})
		}
	})
}
