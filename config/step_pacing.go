package config

import (
	"fmt"
	"time"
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

func readThrottle(n node) Throttle {
	m := n.mapping("interval", "rate", "mode")
	m.exactlyOne("interval", "rate")
	return Throttle{
		Interval: max(m.get("interval").duration(), parsed(m.get("rate"), parseRate)),
		Mode:     ThrottleMode(m.get("mode").word(string(Leading), string(Trailing), string(Both), string(Queue))),
	}
}

func (t Throttle) describe() string {
	return fmt.Sprintf(map[ThrottleMode]string{
		Leading:  "passes a message at once, then blocks the rest for %s",
		Trailing: "waits %s from a first message, then releases the latest",
		Both:     "passes a message at once, then the latest of each %s that follows",
		Queue:    "queues every message and releases them at least %s apart",
	}[t.Mode], FormatDuration(t.Interval))
}

// Debounce releases the latest message of a burst. MaxWait may be zero.
type Debounce struct {
	Quiet   time.Duration `json:"quiet"`
	MaxWait time.Duration `json:"max_wait,omitempty"`
}

func readDebounce(n node) Debounce {
	m := n.mapping("quiet", "max_wait")
	d := Debounce{Quiet: m.require("quiet", "2s").duration(), MaxWait: m.get("max_wait").duration()}
	if d.MaxWait > 0 && d.MaxWait < d.Quiet {
		m.get("max_wait").warn("max_wait is shorter than quiet, so quiet has no effect")
	}
	return d
}

func (d Debounce) describe() string {
	text := "releases the latest message after " + FormatDuration(d.Quiet) + " of quiet"
	if d.MaxWait > 0 {
		text += ", or " + FormatDuration(d.MaxWait) + " into a burst"
	}
	return text
}

// Delay is how much later each message leaves.
type Delay time.Duration

func readDelay(n node) Delay { return Delay(parsed(n, parseDuration)) }

func (d Delay) describe() string { return "delays each message by " + FormatDuration(time.Duration(d)) }

// Repeat makes Count copies of each message, Pause apart.
type Repeat struct {
	Count int32         `json:"count"`
	Pause time.Duration `json:"pause,omitempty"`
}

func readRepeat(n node) Repeat {
	m := n.mapping("count", "pause")
	return Repeat{Count: int32(m.get("count").integer(0, 10000, 1)), Pause: parsed(m.get("pause"), parseDuration)}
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
	return fmt.Sprintf("sends %d copies of each message, %s apart", r.Count, FormatDuration(r.Pause))
}
