package suggest

import (
	"math"
	"slices"
	"strings"

	"weir/message"
)

const (
	maxKeyFields = 4
	// keySeparator stands between the topic and the key's values in a group's name.
	keySeparator = "\x00"
	// A state lasts, and devices take turns: a key differs from the message before in
	// this share of messages, or in the smaller one if its name says that it is a device.
	minSwitching, minNamedSwitching = 0.3, 0.05
	// maxRoughness is what a key without such a name leaves of another field's roughness.
	maxRoughness = 0.4
)

// keySample is the first messages of a few of a family's topics.
type keySample struct {
	messages []message.Message
	topics   []string
	bytes    int
}

func (s *keySample) add(m *message.Message) {
	const maxTopics, maxBytes, overhead = 16, 2 << 20, 64
	if len(s.topics) < maxTopics && !slices.Contains(s.topics, m.Topic) {
		s.topics = append(s.topics, m.Topic)
	}
	if s.bytes < maxBytes && slices.Contains(s.topics, m.Topic) {
		s.messages, s.bytes = append(s.messages, *m), s.bytes+m.Size()+overhead
	}
}

// findKey finds the fields that tell apart the devices on one topic.
//
// A state taken for a key would hide its changes, while a key that is missed only makes
// thinning weaker. So it takes evidence to be a key, and since across devices a state
// seems to take turns too, each must still show it within the groups that the others make.
func (f *family) findKey() {
	candidates := f.where((*field).mayBeKey)
	for len(f.key) < maxKeyFields {
		var best *division
		for _, c := range candidates {
			if d := f.divide(c, f.key); f.isKey(d) && (best == nil || d.beats(best)) {
				best = d
			}
		}
		if best == nil {
			break
		}
		f.key = append(f.key, best.field)
	}
	for _, c := range slices.Clone(f.key) {
		others := slices.DeleteFunc(slices.Clone(f.key), func(other *field) bool { return other == c })
		if !f.isKey(f.divide(c, others)) {
			f.key = others
		}
	}
	f.sample = keySample{}
}

func appendGroup(name []byte, m *message.Message, key []*field) []byte {
	name = append(name, m.Topic...)
	for _, c := range key {
		value, _ := c.reference.Text(m) // a key may be missing
		name = append(append(name, keySeparator...), value...)
	}
	return name
}

func (f *field) mayBeKey() bool {
	switch {
	case !f.nameable || f.nested || f.text == bare || strings.Contains(f.text, ", ") || len(f.values) < 2 || f.fractional:
		return false
	case f.clock || f.sequence || f.link || f.event || f.state || f.generic || (f.setting && !f.device):
		return false
	case f.isSwitch():
		return f.device || f.label
	case f.numbers == 0 && f.share(restingValues, activeValues) >= 0.5:
		return false
	}
	return f.device || (!f.quantity && !f.isUnique())
}

// division is the group of each message in the sample, before and after a field joins the key.
type division struct {
	field         *field
	before, after []string
	// switching is the share of messages whose value differs from the one before in the group.
	switching float64
	// groups counts those after.
	groups int
}

func (f *family) divide(c *field, key []*field) *division {
	d := &division{field: c}
	latest, distinct := map[string]string{}, map[string]bool{}
	pairs, switches := 0, 0
	for i := range f.sample.messages {
		group := string(appendGroup(nil, &f.sample.messages[i], key))
		value, fault := c.reference.Text(&f.sample.messages[i])
		d.before, d.after = append(d.before, group), append(d.after, group+keySeparator+value)
		if fault.Failed() {
			continue
		}
		if previous, seen := latest[group]; seen {
			pairs++
			if previous != value {
				switches++
			}
		}
		latest[group], distinct[d.after[i]] = value, true
	}
	d.switching, d.groups = ratio(switches, pairs), len(distinct)
	return d
}

func (f *family) isKey(d *division) bool {
	const minMessagesInGroup = 3
	c := d.field
	isNamed := c.numbers == 0 || !c.words.endIn(readerWords) || (c.isEven() && !c.isSwitch())
	// Devices that are polled come round, hardly ever twice running.
	comesRound := d.switching >= 0.95
	switch {
	case c.device && isNamed:
		return d.switching >= minNamedSwitching
	case d.switching < minSwitching:
		return false
	case d.groups*minMessagesInGroup > len(d.after):
		// A fleet may be too large for the sample, and comes again later. Across several
		// groups, what comes again may be each one's count of its messages.
		return c.words.are(addressWords) && !slices.ContainsFunc(d.before, func(group string) bool { return group != d.before[0] })
	case c.words.are(addressWords), c.label && isNamed && !c.words.have(codeWords):
		return true
	case c.numbers > 0:
		// A reading may go with another field too, but takes some values more often than others.
		return (comesRound || c.isEven()) && f.steadies(d)
	}
	isNumbered := c.allValues(func(text string) bool { return strings.ContainsAny(text, "0123456789") })
	return f.steadies(d) || (f.has(isReading) && (comesRound || isNumbered) && (c.isEven() || len(c.values) == maxValues))
}

func isReading(c *field) bool { return c.isAmount() && c.measures() }

// steadies reports whether one of the first few readings or states jumps about far less once the groups are divided.
func (f *family) steadies(d *division) bool {
	const few = 16
	others := f.where(func(c *field) bool {
		return c != d.field && c.nameable && (isReading(c) || (!c.isAmount() && len(c.values) > 1 && c.looksLikeState()))
	})
	return slices.ContainsFunc(others[:min(len(others), few)], func(c *field) bool {
		return f.roughness(c, d.after) < maxRoughness*f.roughness(c, d.before)
	})
}

// roughness returns the mean step between a field's values within groups. A state that changes makes a step of 1.
func (f *family) roughness(c *field, groups []string) float64 {
	latest := map[string]*message.Message{}
	sum, steps, isAmount := 0.0, 0, c.isAmount()
	for i, group := range groups {
		m := &f.sample.messages[i]
		text, missing := c.reference.Text(m)
		number, isNumber := c.reference.Number(m)
		if missing.Failed() || (isAmount && !isNumber) {
			continue
		}
		if before := latest[group]; before != nil {
			steps++
			if was, _ := c.reference.Number(before); isAmount {
				sum += math.Abs(number.Float() - was.Float())
			} else if was, _ := c.reference.Text(before); was != text {
				sum++
			}
		}
		latest[group] = m
	}
	return sum / float64(steps)
}

// beats prefers a telling name, and then the coarser: what is finer may be a state of each device.
func (d *division) beats(other *division) bool {
	isNamed := func(c *field) bool { return c.device || c.words.are(addressWords) }
	if isNamed(d.field) != isNamed(other.field) {
		return isNamed(d.field)
	}
	return d.groups < other.groups
}
