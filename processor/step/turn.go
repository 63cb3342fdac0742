package step

import (
	"fmt"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/ref"
)

// Item is a message on its way through the steps.
type Item struct {
	message.Message
	// Arrival is the message's place in the engine's sequence.
	Arrival uint64
	// Time is the message's own, in Unix nanoseconds, in a pipeline that goes by that.
	Time clock.Steady
	// Untimed says that it has none that is readable, so that Time is its arrival.
	Untimed bool
	// Due is when a step that queues the item sends it on, and Copies how often still.
	Due    clock.Steady
	Copies int32
	Urgent bool
	// Replay marks the broker's replay of a retained message, for Replays.
	Replay    bool
	Suspicion message.Suspicion
	// SameReading marks a suspect whose own time is readable. Copy or not, it tells nothing new.
	SameReading bool
	// Retain is the sender's flag, in a pipeline that keeps that. CameAtQoS0 is set only for a command.
	Retain, CameAtQoS0 bool
	// Why is the last reason that a step gave for passing it.
	Why string
}

// ClearsTopic reports whether the item removes what a broker retains.
func (m *Item) ClearsTopic() bool { return m.Retain && m.Payload == "" }

// Fate is what has become of a message for now.
type Fate uint8

// The fates.
const (
	Passed Fate = iota
	Blocked
	Held
	// Failed says that the message is an error, and so should spend nothing in an earlier step.
	Failed
)

// News is what an urgent message tells.
type News uint8

// An all-clear ends an alarm, and leaves none on. It may meet urgent's own condition as well.
const (
	Warning News = iota
	AllClear
	AllClearAndWarning
)

// Turn is what a step acts through: its place in one group.
type Turn interface {
	// Now is the time on the step's clock: the present, or the device's.
	Now() clock.Instant
	// Wall is the present on Weir's own clock, in the configured zone.
	Wall() time.Time
	// Group is the number of the group.
	Group() int
	// Fields finds a message's fields, each once.
	Fields() *ref.Reader
	// Scale is the factor, from 1 up, by which a budget widens tolerances just now.
	Scale() float64
	// Explains reports whether someone reads the reasons, so that they are worth composing.
	Explains() bool

	// Pass hands m to the next step, and returns its fate there. Why may be empty.
	Pass(m Item, why string) Fate
	// PassFirst passes the first n held messages, each as often as its Copies say if the step makes copies.
	// However many they are, it returns soon: the engine goes on with them later, ahead of all that the step passes next.
	PassFirst(n int, why string)
	// Exhausted says that a step with any number of things left to do should go on later.
	Exhausted() bool
	Block(m Item, why string) Fate
	Fail(m Item, fault ref.Fault) Fate
	// Announce publishes the copies of an urgent message.
	Announce(m Item, news News)
	// NoteAlarm says that one has turned on or off. At counts only where messages have their own time.
	NoteAlarm(name fmt.Stringer, on bool, at clock.Steady)
	// Copied says that the step has made one more message out of one.
	Copied()

	// Hold keeps m at position i of the messages that the step holds, of which there are Holds.
	Hold(i int, m Item) Fate
	Holds() int
	// Due returns that field of a held item.
	Due(i int) clock.Steady
	// Unhold takes a held message out, to be passed or held anew.
	Unhold(i int) Item
	BlockHeld(i int, why string)

	// SetTimer starts the step's one timer, or moves it.
	SetTimer(at clock.Steady)
	StopTimer()
	Timing() bool

	// Changed says that the step's state has changed, and so must be saved. Holding
	// and timers say so by themselves.
	Changed()
}

// Reasons that several steps give for blocking a held message.
const (
	replaced  = "replaced by a later message"
	overtaken = "overtaken by an urgent message"
)

func after(t Turn, d time.Duration) clock.Steady { return t.Now().Steady.Add(d) }

func hold(t Turn, m Item) Fate { return t.Hold(t.Holds(), m) }

// PassHeld passes all that the step holds, in order.
func PassHeld(t Turn, why string) { t.PassFirst(t.Holds(), why) }

func blockHeld(t Turn, why string) {
	for t.Holds() > 0 {
		t.BlockHeld(0, why)
	}
}
