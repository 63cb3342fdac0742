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
	// Delivered counts the publications that a broker has taken, to any of the pipeline's topics.
	Delivered uint64
	// Copies counts the extra messages that repeat has made.
	Copies uint64
	Urgent uint64
	// Errors counts by the label of the cause.
	Errors map[string]uint64
	// PassedErrors counts the errors that on_error sent on.
	PassedErrors uint64
	// BytesIn and BytesOut count payload bytes, once however many topics to has.
	BytesIn, BytesOut uint64
	// BytesPassed is BytesOut without the errors that were sent on.
	BytesPassed, BytesBlocked uint64
	// OverGroups and OverHeld count the groups released early at each limit.
	OverGroups, OverHeld uint64
}

func (c *Counters) countBlocked(bytes int) {
	c.Blocked++
	c.BytesBlocked += uint64(bytes)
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

// MessagesSaved returns what was blocked on purpose, as a share of what was passed or
// blocked, such as 97.5%. Errors and held messages are no savings.
func (c *Counters) MessagesSaved() string { return saved(c.Blocked, c.Passed) }

// BytesSaved is MessagesSaved for payload bytes.
func (c *Counters) BytesSaved() string { return saved(c.BytesBlocked, c.BytesPassed) }

// saved is 100% only if nothing was passed.
func saved(blocked, passed uint64) string {
	if blocked+passed == 0 {
		return "-"
	}
	share := math.Round(1000*float64(blocked)/float64(blocked+passed)) / 10
	if passed > 0 {
		share = min(share, 99.9)
	}
	return fmt.Sprintf("%.1f%%", share)
}

// Stats is one pipeline's counters and present size.
type Stats struct {
	Name string
	// Direction is never Default.
	Direction Direction
	Counters
	Groups, Held int
	// Notices holds those that still apply.
	Notices []Notice
}

// Stats returns each pipeline's figures, in the order of the configuration.
func (e *Engine) Stats() []Stats {
	stats := make([]Stats, len(e.pipelines))
	for i, p := range e.pipelines {
		stats[i] = Stats{Name: p.spec.Name, Direction: p.direction(), Counters: *p.counters, Groups: p.groups.groups.Len(), Held: p.held, Notices: p.expectations.notices()}
		for _, old := range p.predecessors {
			if old.counters == p.counters {
				stats[i].Held += old.held
			}
		}
		stats[i].Errors = maps.Clone(p.counters.Errors)
	}
	return stats
}

// HeldBytes returns what counts against limits.held.
func (e *Engine) HeldBytes() int64 { return e.heldBytes }

// CountError records that one of a pipeline's messages failed after it left the engine.
func (e *Engine) CountError(name, label string) {
	if p := e.byName[name]; p != nil {
		p.counters.countError(label)
	}
}

// CountDelivered records that a broker has taken one of a pipeline's publications.
func (e *Engine) CountDelivered(name string) {
	if p := e.byName[name]; p != nil {
		p.counters.Delivered++
	}
}
