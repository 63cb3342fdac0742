package config

import (
	"fmt"
	"time"

	"weir/message/form"
)

// ThrottleMode says which messages of an interval leave, and when.
type ThrottleMode string

// The throttle modes.
const (
	Leading  ThrottleMode = "leading"
	Trailing ThrottleMode = "trailing"
	Both     ThrottleMode = "both"
	Queue    ThrottleMode = "queue"
)

// Throttle lets one message an Interval leave.
type Throttle struct {
	Interval time.Duration `json:"interval"`
	Mode     ThrottleMode  `json:"mode"`
}

func readThrottle(n form.Node) Throttle {
	m := n.Mapping("interval", "rate", "mode")
	m.ExactlyOne("interval", "rate")
	return Throttle{
		Interval: max(m.Get("interval").Duration(), form.Parsed(m.Get("rate"), form.ParseRate)),
		Mode:     ThrottleMode(m.Get("mode").Word(string(Leading), string(Trailing), string(Both), string(Queue))),
	}
}

func (t Throttle) describe() string {
	return fmt.Sprintf(map[ThrottleMode]string{
		Leading:  "passes a message at once, then blocks the rest for %s",
		Trailing: "waits %s from a first message, then releases the latest",
		Both:     "passes a message at once, then the latest of each %s that follows",
		Queue:    "queues every message and releases them at least %s apart",
	}[t.Mode], form.FormatDuration(t.Interval))
}

// Debounce releases the latest message of a burst. MaxWait may be zero.
type Debounce struct {
	Quiet   time.Duration `json:"quiet"`
	MaxWait time.Duration `json:"max_wait,omitempty"`
}

func readDebounce(n form.Node) Debounce {
	m := n.Mapping("quiet", "max_wait")
	d := Debounce{Quiet: m.Require("quiet", "2s").Duration(), MaxWait: m.Get("max_wait").Duration()}
	if d.MaxWait > 0 && d.MaxWait < d.Quiet {
		m.Get("max_wait").Warn("max_wait is shorter than quiet, so quiet has no effect")
	}
	return d
}

func (d Debounce) describe() string {
	text := "releases the latest message after " + form.FormatDuration(d.Quiet) + " of quiet"
	if d.MaxWait > 0 {
		text += ", or " + form.FormatDuration(d.MaxWait) + " into a burst"
	}
	return text
}

// Delay is how much later each message leaves.
type Delay time.Duration

func readDelay(n form.Node) Delay { return Delay(form.Parsed(n, form.ParseDuration)) }

func (d Delay) describe() string {
	return "delays each message by " + form.FormatDuration(time.Duration(d))
}

// Repeat makes Count copies of each message, Pause apart.
type Repeat struct {
	Count int32         `json:"count"`
	Pause time.Duration `json:"pause,omitempty"`
}

func readRepeat(n form.Node) Repeat {
	m := n.Mapping("count", "pause")
	return Repeat{Count: int32(m.Get("count").Integer(0, 10000, 1)), Pause: form.Parsed(m.Get("pause"), form.ParseDuration)}
}

// maxCopies bounds what one message can become, since copies made at once are all in memory.
const maxCopies = 100_000

func copies(steps []Step) float64 {
	product, most := 1.0, 1.0
	for _, step := range steps {
		if step.Repeat != nil {
			product *= float64(step.Repeat.Count)
			most = max(most, product)
		}
	}
	return most
}

func (r Repeat) describe() string {
	switch r.Count {
	case 0:
		return "blocks every message"
	case 1:
		return "passes each message once"
	}
	return fmt.Sprintf("sends %d copies of each message, %s apart", r.Count, form.FormatDuration(r.Pause))
}
