package processor

import (
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/form"
	"weir/message/ref"
	"weir/message/wire"
	"weir/processor/paged"
	"weir/processor/step"
)

// DeviceTime says where a pipeline finds each message's own time.
type DeviceTime struct {
	Field ref.Reference `json:"field"`
	// Unit is that of a Unix number. If it is zero, the number's size tells.
	Unit time.Duration `json:"unit,omitempty"`
	// Wait is how long a step waits for a device beyond what is due.
	Wait time.Duration `json:"wait"`
	Zone form.Zone     `json:"timezone"`
}

// timeOf returns m's own time or, if that is not readable, that of its arrival.
func (p *pipeline) timeOf(m *message.Message) (_ clock.Steady, readable bool) {
	own := p.spec.Time
	value := p.engine.fields.Value(&own.Field, m)
	at, readable := clock.ParseTime(value.Text, own.Zone.Location, own.Unit)
	p.expectations.noteTime(value, readable)
	if !readable {
		at = p.engine.now.Wall()
	}
	return clock.Steady(at.UnixNano()), readable
}

// deviceClock is one step's clock for one group. It moves when a message comes, or
// when the device has been silent for longer than it would take to reach a deadline.
// It means something only while the step remembers the group.
type deviceClock struct {
	// now is the later of last and the last deadline that went off.
	now clock.Steady
	// last is the last message's time, and due the timer's.
	last, due clock.Steady
	// reached is when, in steady time, the first message with that time reached the step.
	reached clock.Steady
}

type deviceClocks struct {
	paged.List[deviceClock]
	wait time.Duration
}

func (c *deviceClock) code(codec *wire.Codec) {
	for _, at := range []*clock.Steady{&c.now, &c.last, &c.due, &c.reached} {
		wire.Integer(codec, at)
	}
}

func (s turn) clock() *deviceClock { return s.clocks.At(s.row) }

// deviceDeadline returns when the timer goes off if no message sets it off first.
func (s turn) deviceDeadline() clock.Steady {
	c := s.clock()
	return c.reached.Add(s.clocks.wait).Add(c.due.Sub(c.last))
}

// goOff moves the clock to the timer's deadline, and returns that.
func (s turn) goOff() clock.Steady {
	c := s.clock()
	c.now = max(c.now, c.due)
	return c.due
}

// follow moves the clock for a message. To start anew only weakens thinning, but it would lose an alarm's count
// or pass a glitch. So for those steps a message without a time moves nothing, and nor does a late one move a count.
func (s turn) follow(m *step.Item) {
	c := s.clock()
	judges := s.traits.Screens || s.Countdown != nil
	switch {
	case judges && m.Untimed && s.Timing():
		return
	case judges && m.Untimed && s.remembers():
		c.last, c.reached = c.now, s.engine.now.Steady
		return
	case s.Countdown != nil && m.Time < c.now && s.Timing():
		return
	}
	s.reach(m.Time)
}

// reach moves the clock to a message's time, and sets off what is due by then. No
// message is late: for one from the past, the step starts anew.
func (s turn) reach(at clock.Steady) {
	c := s.clock()
	if at < c.now && s.remembers() {
		s.release()
	}
	for s.Timing() && c.due <= at {
		s.expire()
	}
	c.now = at
	if at == c.last && s.remembers() {
		return
	}
	c.last, c.reached = at, s.engine.now.Steady
	if s.Timing() {
		s.placeTimer(s.deviceDeadline(), s.timer().order)
	}
}
