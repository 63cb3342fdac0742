package suggest

import (
	"slices"
	"strings"
)

// bare is the name of a payload that is no JSON object or array.
const bare = "payload"

// name is a field's reference, and what its words tell of the field.
type name struct {
	text  string
	path  []string
	words words
	// radio is the reference to the object around the field, if that is all link quality.
	radio string

	clock, sequence, link, device, label, state, event, supply, generic bool
	meaning
}

// meaning is what a name tells of a number. A quantity is measured, a setting is chosen, and one that adds
// is a total or an amount per interval. A counter is known to run on, and what is stoppable to come to rest.
type meaning struct{ quantity, settable, setting, adds, counter, stoppable bool }

// meaningOf takes the words of a number's own name, and all those that lead to it.
func meaningOf(own, all words) meaning {
	return meaning{
		quantity:  own.have(quantityWords),
		settable:  settableWords[own.last(quantityWords)],
		setting:   all.have(settingWords) && !own.have(sensorWords),
		adds:      own.have(incrementWords) || own.have(energyUnits) || (own.have(addingWords) && !own.have(gaugeWords)),
		counter:   own.have(counterWords),
		stoppable: own.have(stoppableWords) && !own.have(counterWords),
	}
}

// sensed reports whether the number is surely one that nobody sets.
func (m meaning) sensed() bool { return m.quantity && !m.settable }

var genericName = newName(bare)

// explainedBy returns a generic name with the meaning of the topic's last level that has any.
func (n *name) explainedBy(topic string) *name {
	explained := *n
	explained.state = n.state || split(lastLevel(topic)).endIn(stateWords)
	for _, level := range slices.Backward(strings.Split(topic, "/")) {
		w := split(level)
		explained.meaning = meaningOf(w, w)
		if explained.meaning != (meaning{}) {
			break
		}
	}
	explained.setting = explained.setting || (explained.settable && split(topic).have(adjustableWords))
	return &explained
}

func newName(text string) *name {
	n := &name{text: text, path: splitReference(text)}
	// An array's items go by the array's name.
	for _, part := range slices.Backward(n.path) {
		n.words = split(part)
		if len(n.words) > 0 {
			break
		}
	}
	w := n.words
	n.clock = w.are(clockWords) || slices.Contains(w, "uptime")
	n.sequence, n.link = w.endIn(sequenceWords), w.have(linkWords)
	// Such as sensor1 and channel2 are readings.
	if last := n.path[len(n.path)-1]; strings.TrimRight(last, "0123456789") == last {
		n.label = w.endIn(labelWords)
		n.device = w.endIn(deviceWords) || (w.endIn(identifierWords) && w.have(deviceWords))
	}
	n.state = w.endIn(stateWords) || (n.label && w.have(stateWords))
	n.event = w.are(eventFieldWords) || (w.endIn(eventFieldWords) && w[:1].are(eventFieldWords))
	n.meaning, n.supply = meaningOf(w, split(text)), w.have(supplyWords)
	n.quantity = n.quantity && !n.clock && !n.link
	n.generic = w.are(genericWords) && len(n.path) == 1
	for i, part := range n.path {
		switch around := split(part); {
		case around.are(radioObjects) && n.radio == "":
			n.link, n.radio = true, joinReference(n.path[:i+1])
		case around.are(eventObjects) && i < len(n.path)-1:
			n.event = n.event || w.are(genericWords)
		}
	}
	return n
}

// tellsKind reports whether the field says something of what kind of device sent it.
func (n *name) tellsKind() bool {
	return !n.clock && !n.sequence && !n.device && !n.label && !n.generic && !n.words.are(asideWords)
}

// measures reports whether a number in the field may be what a device is there to report.
func (n *name) measures() bool {
	return !n.clock && !n.sequence && !n.link && !n.device && !n.label && !n.supply
}

func splitReference(text string) []string {
	const escapedDot = "\x00"
	path := strings.Split(strings.ReplaceAll(strings.TrimPrefix(text, "payload."), `\.`, escapedDot), ".")
	for i, part := range path {
		path[i] = strings.ReplaceAll(part, escapedDot, ".")
	}
	return path
}

func joinReference(path []string) string {
	parts := make([]string, len(path))
	for i, part := range path {
		parts[i] = strings.ReplaceAll(part, ".", `\.`)
	}
	if path[0] == "topic" || path[0] == "payload" {
		return "payload." + strings.Join(parts, ".")
	}
	return strings.Join(parts, ".")
}

// dictionary spares splitting a name anew for each message.
type dictionary map[string]*name

func (d dictionary) lookUp(text string) *name {
	const capacity = 50_000 // payloads may use serial numbers as names
	n := d[text]
	if n == nil {
		if len(d) == capacity {
			clear(d)
		}
		n = newName(strings.Clone(text))
		d[n.text] = n
	}
	return n
}
