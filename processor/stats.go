package processor

import (
	"fmt"
	"maps"
	"math"
)

// Counters count what a pipeline has done. They outlive a reload, but not a restart.
//
// Received + Copies = Passed + Blocked + errors + held, apart from restored messages.
type Counters struct {
	Received, Passed, Blocked uint64
	// Copies counts the extra messages that repeat has made.
	Copies uint64
	// Errors counts by the label of the cause.
	Errors map[string]uint64
	// PassedErrors counts the errors that on_error sent on.
	PassedErrors uint64
	// BytesIn and BytesOut count payload bytes, once however many topics to has.
	BytesIn, BytesOut uint64
	// OverGroups and OverHeld count the groups released early at each limit.
	OverGroups, OverHeld uint64
}

func (c *Counters) countError(label string) {
	if c.Errors == nil {
		c.Errors = map[string]uint64{}
	}
	c.Errors[label]++
}

// ErrorCount returns the errors of all causes.
func (c *Counters) ErrorCount() (sum uint64) {
	for _, n := range c.Errors {
		sum += n
	}
	return sum
}

// Out returns how many messages went to the pipeline's to.
func (c *Counters) Out() uint64 { return c.Passed + c.PassedErrors }

// MessagesSaved returns the share of messages that did not go out, such as 97.5%.
func (c *Counters) MessagesSaved() string { return saved(c.Received, c.Out()) }

// BytesSaved is MessagesSaved for payload bytes.
func (c *Counters) BytesSaved() string { return saved(c.BytesIn, c.BytesOut) }

// saved is negative for more out than in, and 100% only for nothing out.
func saved(in, out uint64) string {
	if in == 0 {
		return "-"
	}
	share := math.Round(1000*(1-float64(out)/float64(in))) / 10
	if out > 0 {
		share = min(share, 99.9)
	}
	return fmt.Sprintf("%.1f%%", share)
}

// Stats is one pipeline's counters and present size.
type Stats struct {
	Name string
	Counters
	Groups, Held int
}

// Stats returns each pipeline's figures, in the order of the configuration.
func (e *Engine) Stats() []Stats {
	stats := make([]Stats, len(e.pipelines))
	for i, p := range e.pipelines {
		stats[i] = Stats{Name: p.spec.Name, Counters: p.counters, Groups: len(p.groups.byKey), Held: p.held}
		stats[i].Errors = maps.Clone(p.counters.Errors)
	}
	return stats
}

// HeldBytes returns what counts against limits.held.
func (e *Engine) HeldBytes() int64 { return e.heldBytes }

// CountError records that one of a pipeline's messages failed after it left the engine.
func (e *Engine) CountError(name, label string) {
	for _, p := range e.pipelines {
		if p.spec.Name == name {
			p.counters.countError(label)
		}
	}
}
