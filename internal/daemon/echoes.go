package daemon

import (
	"slices"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/topic"
	"weir/mqttio/inbound"
)

const (
	// echoWindow leaves most of Mosquitto's default queue of 1,000 to other publishers.
	echoWindow = 200
	// Output waits echoPatience for echoes that cannot come. A window may then go, and after each
	// further wait in a row twice as many, up to maxBatches windows.
	echoPatience = 2 * time.Second
	maxBatches   = 16
)

// echoes paces the output that Weir is itself subscribed to. Only a window of it may be on its way
// back, so that a large release cannot overflow the broker's queue for Weir. An echo counts until
// Weir acknowledges it, since the broker keeps it that long.
//
// Echoes cannot come while Weir takes no input, or if an ACL hides them. Output must drain all the
// same, so it then leaves in batches, and only the broker's queue keeps it.
type echoes struct {
	// source is the side that they come back from.
	source  *side
	window  int
	filters topic.Index
	matches []int
	// unpaced says that Weir takes no more input at all.
	unpaced bool

	pending        []echo
	unacknowledged int
	// blocked says that output waits for echoes, none of which has left or come since progress.
	blocked       bool
	now, progress clock.Steady
	// extra is how many may still go beyond the window, and batch how many the next wait allows.
	extra, batch int
	// wake is when to look again.
	wake clock.Steady

	repeats repeats
}

type echo struct {
	hash uint64
	// queued is false at QoS 0, which does not wait for earlier acknowledgements.
	queued bool
}

func newEchoes(source *side, window int, repeats repeats) echoes {
	return echoes{source: source, window: window, batch: window, repeats: repeats}
}

// followSubscriptions must follow each change of the filters.
func (e *echoes) followSubscriptions() {
	e.filters = topic.Index{}
	for _, filter := range e.source.Subscriber().Filters() {
		if topic.Plain(filter) == filter { // a share's message may go to another member
			e.filters.Add(filter, 0)
		}
	}
}

func (e *echoes) beginOutput() { e.blocked = false }

func (e *echoes) hasRoom(window int) bool {
	return len(e.pending)+e.unacknowledged < window || e.extra > 0
}

// admitCommand holds up only a backlog, and only while its echoes are being taken. Commands have a window beyond that of other output.
func (e *echoes) admitCommand(m *message.Outgoing, again bool) bool {
	if m.QoS == 0 || e.source.pressure.state() != flowing || !e.source.listening() || !e.source.Subscriber().Subscribed() {
		return true
	}
	return e.admit(m, again, 2*e.window)
}

// admit is as in outbound.Queue.
func (e *echoes) admit(m *message.Outgoing, again bool, window int) bool {
	source := e.source
	if e.unpaced || !source.subscribes {
		return true
	}
	e.matches = e.filters.Lookup(m.Topic, e.matches)
	if len(e.matches) == 0 {
		return true
	}
	if !source.Subscriber().Subscribed() {
		return false
	}
	if !e.hasRoom(window) {
		e.blocked = true
		return false
	}
	hash, suspicion := inbound.Hash(&m.Message), m.Suspicion
	if e.repeats.next() || again {
		suspicion = message.LikelyCopy
	}
	source.Inbox.Suspects.Expect(hash, suspicion)
	if again { // its first copy may never have arrived
		e.withdraw(m)
	}
	e.pending = append(e.pending[max(0, len(e.pending)-2*maxBatches*e.window):], echo{hash, m.QoS > 0})
	e.progress, e.extra = e.now, max(0, e.extra-1)
	return true
}

func (e *echoes) withdraw(m *message.Outgoing) {
	if at := e.find(&m.Message); at >= 0 {
		e.pending = slices.Delete(e.pending, at, at+1)
	}
}

func (e *echoes) find(m *message.Message) int {
	if len(e.pending) == 0 {
		return -1
	}
	hash := inbound.Hash(m)
	return slices.IndexFunc(e.pending, func(pending echo) bool { return pending.hash == hash })
}

// hear takes each message from the inbox, and reports whether it is an echo.
func (e *echoes) hear(in *message.Incoming) bool {
	at := e.find(&in.Message)
	if at < 0 {
		return false
	}
	// The broker keeps order, so earlier echoes are not coming. But QoS 0 overtakes the rest.
	queued := e.pending[at].queued
	earlier := slices.DeleteFunc(e.pending[:at], func(other echo) bool { return queued || !other.queued })
	e.pending, e.progress = append(earlier, e.pending[at+1:]...), e.now
	e.extra, e.batch = 0, e.window
	if in.QoS > 0 {
		e.unacknowledged++
	}
	return true
}

// update follows each turn's acknowledgements. It returns from when on it needs to know that the broker has no backlog, or zero.
func (e *echoes) update(now clock.Steady, takesInput, drained bool) (catchUpFrom clock.Steady) {
	source := e.source
	if !source.Inbox.Owes() {
		e.unacknowledged = 0
	}
	if drained {
		e.extra, e.batch = 0, e.window
	}
	e.repeats.update(now, takesInput && source.Subscriber().Subscribed(), drained)
	switch due := e.progress.Add(echoPatience); {
	case !e.blocked:
		e.wake = clock.Never
	case e.hasRoom(e.window):
		e.wake = now
	case now < due:
		e.wake = due
	case !takesInput:
		e.allowBatch(now)
	case source.Inbox.CaughtUp() >= due: // the broker has nothing more for Weir
		e.pending = nil
		e.allowBatch(now)
	default:
		e.wake = clock.Never
		return due
	}
	return 0
}

func (e *echoes) allowBatch(now clock.Steady) {
	e.extra, e.wake = e.batch, now
	e.batch = min(2*e.batch, maxBatches*e.window)
}
