package mqttio

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

// on is a message with the same topic and payload each time, as from a switch.
func on(id uint16, dup bool) publish { return publish{topic: "in", payload: "ON", id: id, dup: dup} }

// freshIDs returns the messages to be processed since the last call.
func (r *rig) freshIDs() (ids []uint16) {
	for _, d := range r.taken {
		if !d.Repeat {
			ids = append(ids, d.Receipt.ID)
		}
	}
	r.taken = nil
	return ids
}

func TestWhichRedeliveriesAreSkipped(t *testing.T) {
	other := publish{topic: "in", payload: "OFF", id: 3, dup: true}
	for name, test := range map[string]struct {
		between func(r *rig)
		resent  []publish
		fresh   []uint16
	}{
		"an opening run":                 {resent: []publish{on(3, true), on(4, true), on(5, true), on(6, false)}, fresh: []uint16{5, 6}},
		"a reused id without DUP":        {resent: []publish{on(3, false), on(4, true)}, fresh: []uint16{3, 4}},
		"another payload":                {resent: []publish{other, on(4, true)}, fresh: []uint16{3, 4}},
		"renumbered from 1":              {resent: []publish{on(1, true), on(2, true)}, fresh: []uint16{1, 2}},
		"behind newer messages":          {resent: []publish{on(5, false), on(4, true)}, fresh: []uint16{5, 4}},
		"after a gap":                    {resent: []publish{on(2, true), on(4, true)}, fresh: []uint16{4}},
		"in a new session":               {between: func(r *rig) { r.do(func() { r.sessions = 0 }) }, resent: []publish{on(4, true)}, fresh: []uint16{4}},
		"after a connection in between":  {between: (*rig).reconnect, resent: []publish{on(4, true)}, fresh: []uint16{4}},
		"resent on two links in a row":   {between: func(r *rig) { r.reconnect(); r.deliver(on(4, true)) }, resent: []publish{on(4, true)}},
		"twice on the same link, unpaid": {resent: []publish{on(5, false), on(5, true)}, fresh: []uint16{5}},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, false, func(r *rig) {
				r.start("in")
				r.expectRequests("+in")
				r.deliver(on(1, false), on(2, false), on(3, false), on(4, false))
				if r.freshIDs(); test.between != nil {
					test.between(r)
				}
				r.reconnect()
				r.deliver(test.resent...)
				expectEqual(t, "fresh", r.freshIDs(), test.fresh)
			})
		})
	}
}

func TestAnAcknowledgedIDIsNewAgain(t *testing.T) {
	overVersions(t, func(r *rig) {
		r.start("in")
		r.expectRequests("+in")
		for range 2 {
			r.deliver(on(7, true), on(7, true))
			r.inbox.Acknowledge()
		}
		r.step()
		expectEqual(r.t, "fresh", r.freshIDs(), []uint16{7, 7})
		expectEqual(r.t, "acknowledged", r.acknowledged, []uint16{7, 7})
	})
}

func TestUntakenInputIsDroppedOnlyIfItComesAgain(t *testing.T) {
	for sessions, want := range []int{2, 1} {
		withRig(t, false, func(r *rig) {
			r.start("in")
			r.expectRequests("+in")
			r.taking = false
			r.deliver(on(5, false), on(0, false))
			r.do(func() { r.sessions = sessions })
			r.reconnect()
			r.taking = true
			if r.step(); len(r.taken) != want {
				t.Errorf("%d taken where the session is present: %v; want %d", len(r.taken), sessions > 0, want)
			}
		})
	}
}

func TestPausedInputKeepsItsConnectionAndHoldsUpNoOutput(t *testing.T) {
	overVersions(t, func(r *rig) {
		const messages, size = 100, 100_000 // several times what the inbox holds
		r.options.Broker.KeepAlive = 2 * time.Second
		r.start("in")
		r.expectRequests("+in")
		r.taking = false
		r.inbox.SetPaused(true)
		var want, got []string
		for i := range messages {
			want = append(want, strconv.Itoa(i))
			r.deliver(publish{topic: "in", payload: want[i] + strings.Repeat(" ", size), id: uint16(i % 2 * i)})
		}
		if r.pause(time.Minute); r.client.Status().Received > 2*inboxBytes {
			r.t.Errorf("%d bytes are read for no reason", r.client.Status().Received)
		}
		r.regular.add(1, numbered("out %d", 1000)...)
		if r.awaitDrained(time.Second); r.inbox.bytes > 2*inboxBytes {
			r.t.Errorf("%d bytes of input are in memory", r.inbox.bytes)
		}
		r.taking = true
		r.step()
		for _, d := range r.taken {
			got = append(got, strings.TrimSpace(d.Payload))
		}
		r.inbox.Acknowledge()
		if expectEqual(r.t, "input", got, want); r.client.Status().Connects != 1 {
			r.t.Errorf("%d logins", r.client.Status().Connects)
		}
		r.await(time.Second, "acknowledgements", func() bool { return len(r.acknowledged) == messages/2 })
	})
}

func TestPausedInputTakesOnlyTheDiskThatIsSpare(t *testing.T) {
	withRig(t, false, func(r *rig) {
		const messages = 40
		r.inbox.spool.place.Spare = func() int64 { return 1<<20 - r.inbox.spool.end }
		r.start("in")
		r.expectRequests("+in")
		r.taking = false
		r.inbox.SetPaused(true)
		for range messages {
			r.deliver(publish{topic: "in", payload: strings.Repeat(" ", 100_000)})
		}
		r.regular.add(1, "out 1")
		r.awaitDrained(time.Second)
		r.taking = true
		if r.step(); r.inbox.Shed.Load() != 9 || len(r.taken) != messages-9 {
			t.Errorf("%d are taken and %d shed, want 21 from memory and 10 from disk", len(r.taken), r.inbox.Shed.Load())
		}
	})
}

func TestATopicThatIsNotUTF8StopsNothing(t *testing.T) {
	overVersions(t, func(r *rig) {
		r.start("#")
		r.expectRequests("+#")
		r.deliver(publish{topic: "caf\xe9", id: 1}, on(2, false))
		expectEqual(r.t, "taken", r.freshIDs(), []uint16{1, 2})
	})
}
