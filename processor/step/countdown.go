package step

import (
	"cmp"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/condition"
	"weir/message/wire"
)

// Countdown turns an alarm with for or silent on, when its time has come. Each such alarm needs its own timer
// and clock, and so runs as a step just ahead of urgent. That keeps all alarms, and turns them off.
type Countdown struct {
	alarm
	bit    uint64
	alarms *Alarms
}

// Describe implements Spec.
func (c *Countdown) Describe() string { return c.String() }

// Traits implements Spec.
func (c *Countdown) Traits() Traits {
	return Traits{ByGroup: true, FollowsTime: c.For > 0, CountsSilence: true, ByListening: true}
}

// Start implements Spec.
func (c *Countdown) Start() Step {
	started := start[cause](&countdownStep{Countdown: c})
	started.Countdown = c
	return started
}

// Continues returns the position of the countdown from before an edit that it goes on with, or -1, and by how much it is longer.
func (c *Countdown) Continues(old []*Countdown) (at int, longer time.Duration) {
	alarms := make([]alarm, len(old))
	for i := range old {
		alarms[i] = old[i].alarm
	}
	at = c.findAmong(alarms)
	if at < 0 {
		return at, 0
	}
	return at, c.length() - old[at].length()
}

func (c *Countdown) length() time.Duration { return cmp.Or(c.For, c.Silent) }

// cause is the message to copy when the alarm turns on. It is kept in one allocation, as it is stored.
type cause struct{ encoded []byte }

func (c *cause) code(codec *wire.Codec) { codec.Block(&c.encoded) }
func (c *cause) size() int              { return len(c.encoded) }
func (c *cause) empty() bool            { return len(c.encoded) == 0 }

func (c *cause) keep(m *Item) {
	out := wire.Encoder{Bytes: c.encoded[:0]}
	if cap(c.encoded) > 2*m.Size()+64 {
		out.Bytes = nil
	}
	out.Text(m.Topic)
	out.Text(m.Payload)
	if m.Time != 0 || m.Properties != nil {
		out.Int(int64(m.Time))
		out.Message(message.Message{Properties: m.Properties})
	}
	c.encoded = out.Bytes
}

func (c *cause) item() (m Item) {
	in := wire.NewDecoder(c.encoded)
	m.Topic, m.Payload = in.Text(), in.Text()
	if in.More() {
		m.Time, m.Properties = clock.Steady(in.Int()), in.Message().Properties
	}
	if m.Properties != nil { // the reading may be stale by now, but the alarm is new
		m.Properties.Expires = 0
	}
	return m
}

type countdownStep struct {
	*Countdown
	machine condition.Machine
}

func (s *countdownStep) take(t Turn, c *cause, m Item) Fate {
	switch {
	case s.Silent > 0:
		c.keep(&m)
		t.SetTimer(after(t, s.Silent))
	case !s.alarms.watches.At(t.Group()).mayBeOn(s.bit):
		s.follow(t, c, &m)
	}
	return t.Pass(m, "")
}

func (s *countdownStep) follow(t Turn, c *cause, m *Item) {
	switch s.machine.EvaluateAlarm(s.When, t, &m.Message) {
	case condition.True:
		c.keep(m)
		t.Changed()
		if !t.Timing() {
			t.SetTimer(after(t, s.For))
		}
	case condition.False:
		*c = cause{}
		t.StopTimer()
	case condition.Unknown:
	}
}

func (s *countdownStep) expire(t Turn, c *cause, due clock.Steady) {
	m, w := c.item(), s.alarms.watches.At(t.Group())
	*c = cause{}
	w.turnOn(s.bit)
	t.Announce(m, Warning)
	if s.Silent > 0 {
		due = m.Time.Add(s.Silent)
	}
	t.NoteAlarm(s.alarm, true, due)
}
