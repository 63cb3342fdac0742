package suggest

import (
	"slices"
	"strings"

	"weir/message"
)

const (
	maxKeyFields = 4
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
	const maxTopics, maxBytes = 16, 2 << 20
	if s.bytes >= maxBytes {
		return
	}
	if !slices.Contains(s.topics, m.Topic) {
		if len(s.topics) == maxTopics {
			return
		}
		s.topics = append(s.topics, m.Topic)
	}
	const overhead = 64
	s.messages, s.bytes = append(s.messages, *m), s.bytes+m.Size()+overhead
}

// findKey finds the fields that tell apart the devices on one topic.
//
// A state taken for a key would hide its changes, while a key that is missed only makes
// thinning weaker. So it takes evidence to be a key, and since across devices a state
// seems to take turns too, each must still show it within the groups that the others make.
func (f *family) findKey() {
	messages := f.sample.messages
	f.sample = keySample{}
	candidates := f.where((*field).mayBeKey)
	if len(candidates) == 0 {
		return
	}
	witnesses := f.witnesses(messages)
	for len(f.key) < maxKeyFields {
		var best division
		groups := groupsOf(messages, f.key)
		for _, c := range candidates {
			if d := divide(c, messages, groups); d.isKey(witnesses) && d.beats(&best) {
				best = d
			}
		}
		if best.field == nil {
			break
		}
		f.key = append(f.key, best.field)
	}
	for _, c := range slices.Clone(f.key) {
		others := slices.DeleteFunc(slices.Clone(f.key), func(other *field) bool { return other == c })
		if d := divide(c, messages, groupsOf(messages, others)); !d.isKey(witnesses) {
			f.key = others
		}
	}
	f.completeKey()
}

func groupsOf(messages []message.Message, key []*field) []string {
	groups := make([]string, len(messages))
	for i := range messages {
		groups[i] = string(appendGroup(nil, &messages[i], key))
	}
	return groups
}

func appendGroup(name []byte, m *message.Message, key []*field) []byte {
	name = append(name, m.Topic...)
	for _, c := range key {
		value, _ := c.reference.Text(m) // a key may be optional
		name = append(append(name, 0), value...)
	}
	return name
}

// completeKey adds the parts of a radio address, as rtl_433 gives it, that the capture did
// not need but the next device may.
func (f *family) completeKey() {
	isPart := func(c *field) bool { return c.text == "model" || c.text == "id" || c.text == "channel" }
	if f.byName["model"] != nil && f.byName["id"] != nil && slices.ContainsFunc(f.key, isPart) {
		f.key = f.where(func(c *field) bool { return slices.Contains(f.key, c) || (isPart(c) && !c.nested && !c.isUnique()) })
	}
}

func (f *field) mayBeKey() bool {
	switch {
	case !f.nameable || f.nested || f.text == bare || strings.Contains(f.text, ", ") || len(f.values) < 2 || f.fractional:
		return false
	case f.clock || f.sequence || f.link || f.event || f.state || f.generic:
		return false
	case f.isSwitch():
		return f.device || f.label
	case f.numbers == 0 && f.share(restingValues, activeValues) >= 0.5:
		return false
	}
	return f.device || (!f.quantity && !f.isUnique())
}

// division is what a field does to the groups of a sample.
type division struct {
	field         *field
	before, after []string
	// switching is the share of messages whose value differs from the one before in the group.
	switching float64
	// groups counts those after.
	groups int
}

func divide(c *field, messages []message.Message, groups []string) division {
	d := division{field: c, before: groups, after: make([]string, len(groups))}
	latest, distinct := map[string]string{}, map[string]bool{}
	pairs, switches := 0, 0
	for i := range messages {
		value, fault := c.reference.Text(&messages[i])
		if d.after[i] = groups[i] + "\x00" + value; fault.Failed() {
			continue
		}
		if previous, seen := latest[groups[i]]; seen {
			if pairs++; previous != value {
				switches++
			}
		}
		latest[groups[i]], distinct[d.after[i]] = value, true
	}
	d.switching, d.groups = ratio(switches, pairs), len(distinct)
	return d
}

func (d *division) isKey(witnesses []witness) bool {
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
	}
	steadies := slices.ContainsFunc(witnesses, func(w witness) bool {
		return w.field != c && w.roughness(d.after) < maxRoughness*w.roughness(d.before)
	})
	if c.numbers > 0 {
		// A reading may go with another field too, but takes some values more often than others.
		return steadies && (comesRound || c.isEven())
	}
	measures := slices.ContainsFunc(witnesses, func(w witness) bool { return !w.isState })
	return steadies || (measures && (comesRound || c.isNumbered()) && (c.isEven() || len(c.values) == maxValues))
}

// beats prefers a telling name, and then the coarser: what is finer may be a state of each device.
func (d *division) beats(other *division) bool {
	if other.field == nil {
		return true
	}
	if named := d.field.device || d.field.words.are(addressWords); named != (other.field.device || other.field.words.are(addressWords)) {
		return named
	}
	return d.groups < other.groups
}
