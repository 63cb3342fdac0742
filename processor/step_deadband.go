package processor

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"weir/config"
	"weir/message/clock"
	"weir/message/ref"
)

// deadband remembers the values of the last message passed. Its timer is the
// heartbeat, after which the next message is as good as a first one.
type deadband struct {
	*config.Deadband
	change ref.Number
	memo   []byte
}

func newDeadband(spec *config.Deadband) (step, error) {
	change, ok := ref.ParseNumber(spec.Change)
	if !ok && spec.Change != "" {
		return nil, fmt.Errorf("the change %q is no number", spec.Change)
	}
	return &deadband{Deadband: spec, change: change}, nil
}

func (d *deadband) take(c cursor, m item) {
	changed := m.urgent
	rest := c.memo
	d.memo = d.memo[:0]
	for i := range max(len(d.Fields), 1) {
		var last remembered
		last, rest = recall(rest)
		switch value, differs, fault := d.read(i, &m, last); {
		case !fault.Failed():
			changed, last = changed || differs, value
		case !m.urgent:
			c.fail(m, fault)
			return
		}
		d.memo = last.appendTo(d.memo)
	}
	if !changed {
		c.block(m, "too little change since the last message passed")
		return
	}
	if c.pass(m) {
		c.setMemo(d.memo)
		if d.Heartbeat > 0 {
			c.setTimer(c.after(d.Heartbeat))
		}
	}
}

func (*deadband) expire(c cursor, _ clock.Steady) { c.reset() }

// read returns the i-th value of m, and whether it counts as a change from last.
func (d *deadband) read(i int, m *item, last remembered) (value remembered, differs bool, fault ref.Fault) {
	switch {
	case len(d.Fields) == 0:
		value = fingerprint(withoutMembers(m.Payload, d.Ignore))
	case d.Change == "":
		var text string
		text, fault = d.Fields[i].Text(&m.Message)
		value = fingerprint(text)
	default:
		number, fault := d.Fields[i].Number(&m.Message)
		before, known := ref.ParseNumber(last.text)
		return remembered{number.String(), true}, !fault.Failed() && (!known || d.exceeds(before, number)), fault
	}
	return value, value != last, fault
}

// exceeds compares as decimals. Floats settle all but the close calls.
func (d *deadband) exceeds(before, after ref.Number) bool {
	if before.Compare(after) == 0 {
		return false
	}
	threshold := d.change.Float()
	if d.Percent {
		threshold *= math.Abs(before.Float()) / 100
	}
	excess := math.Abs(after.Float()-before.Float()) - threshold
	if doubt := 1e-12*(math.Abs(before.Float())+math.Abs(after.Float())+threshold) + 1e-300; math.Abs(excess) > doubt {
		return excess > 0
	}
	exactThreshold := d.change.Exact()
	if d.Percent {
		exactThreshold.Mul(exactThreshold, before.Exact()).Abs(exactThreshold).Quo(exactThreshold, big.NewRat(100, 1))
	}
	difference := new(big.Rat).Sub(after.Exact(), before.Exact())
	return difference.Abs(difference).Cmp(exactThreshold) >= 0
}

// withoutMembers returns text that is equal for JSON objects that differ only in
// the ignored members, in the order of members or in white space. Any other
// payload has no members to ignore, and stands for itself.
func withoutMembers(payload string, ignored []string) string {
	object := gjson.Parse(ref.PayloadValue(payload).Text)
	if !object.IsObject() {
		return "text " + payload
	}
	var members []string
	object.ForEach(func(name, value gjson.Result) bool {
		if slices.Contains(ignored, name.Str) {
			return true
		}
		text := value.Raw
		if value.Type == gjson.JSON {
			text = gjson.Get(text, "@ugly").Raw
		}
		members = append(members, strconv.Quote(name.Str)+":"+text)
		return true
	})
	slices.Sort(members)
	return strings.Join(members, ",")
}
