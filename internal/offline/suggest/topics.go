package suggest

import (
	"math"
	"slices"
	"strings"

	"weir/internal/offline/capture"
	"weir/message/ref"
)

// Why a topic is left out, in the order in which that is told.
const (
	systemTopics    = "the broker's own $ topics"
	commandTopics   = "commands"
	discoveryTopics = "Home Assistant discovery"
	sparkplugTopics = "Sparkplug, whose numbered messages must all arrive"
	oversizeTopics  = "payloads above the default limits.payload"
)

var omissions = []string{systemTopics, commandTopics, discoveryTopics, sparkplugTopics, oversizeTopics}

const (
	// maxPayload is the default of limits.payload.
	maxPayload = 1 << 20
	// A topic's shape is the first maxShape names in its first shapeMessages messages.
	maxShape, shapeMessages = 64, 16
)

// source is one topic of the capture, with enough of its traffic to tell its family.
type source struct {
	topic           string
	messages, bytes int
	// omission is why the topic is left out, or "".
	omission string
	family   *family

	shape []*name
	// named says that the payload names what it measures, and described that it has
	// some field which tells its kind.
	named, described bool
	value            genericValue
}

// genericValue sums up a bare payload, or a field such as value.
type genericValue struct {
	zero, one, other, pressed bool
	previous, logSteps        float64
	steps                     int
}

func newSource(topic string) *source { return &source{topic: topic, omission: omission(topic)} }

func omission(topic string) string {
	levels := strings.Split(strings.ToLower(topic), "/")
	root, rest := levels[0], levels[1:]
	switch {
	case strings.HasPrefix(root, "$"):
		return systemTopics
	case root == "spbv1.0" || root == "spav1.0":
		return sparkplugTopics
	case root == "homeassistant" && levels[len(levels)-1] == "config", strings.HasPrefix(topic, "tasmota/discovery/"):
		return discoveryTopics
	case slices.Contains(levels, "cmnd") || slices.Contains(rest, "set") || slices.Contains(rest, "get"):
		return commandTopics
	}
	return ""
}

func (s *source) add(r *capture.Record, names dictionary) {
	s.messages++
	s.bytes += len(r.Topic) + len(r.Payload)
	if len(r.Payload) > maxPayload && s.omission == "" {
		s.omission = oversizeTopics
	}
	if s.omission != "" || (s.named && s.messages > shapeMessages) {
		return
	}
	ref.Leaves(r.Payload, func(text string, value ref.Value) bool {
		n := names.lookUp(text)
		if len(s.shape) < maxShape && !slices.Contains(s.shape, n) {
			s.shape = append(s.shape, n)
			s.described = s.described || n.tellsKind()
		}
		if n.generic {
			s.value.add(value)
		} else if _, isNumber := value.Number(); isNumber && n.measures() && n.tellsKind() {
			s.named = true
		}
		return true
	})
}

func (g *genericValue) add(value ref.Value) {
	number, isNumber := value.Number()
	if !isNumber {
		g.pressed = g.pressed || pressValues[strings.ToLower(value.Text)]
		return
	}
	x := number.Float()
	if g.isNumber() && x != g.previous {
		g.logSteps += math.Log(min(math.Abs(x-g.previous), math.MaxFloat64))
		g.steps++
	}
	g.previous = x
	g.zero, g.one, g.other = g.zero || x == 0, g.one || x == 1, g.other || (x != 0 && x != 1)
}

func (g *genericValue) isNumber() bool { return g.zero || g.one || g.other }

// step returns the geometric mean of the number's changes, or 0 if it has none.
func (g *genericValue) step() float64 {
	if g.steps == 0 {
		return 0
	}
	return math.Exp(g.logSteps / float64(g.steps))
}

// kind is the sort of traffic on a topic. A family has one.
type kind uint8

const (
	// documents are JSON that names what it holds.
	documents kind = iota
	// amounts are one number, which only the topic explains.
	amounts
	// signals are one text, boolean, or 0 or 1.
	signals
	// events are known to matter each time.
	events
)

func (s *source) kind() kind {
	levels := strings.Split(s.topic, "/")
	all, last := split(s.topic), split(levels[len(levels)-1])
	hasEventField := slices.ContainsFunc(s.shape, func(n *name) bool { return n.event })
	isSwitch := s.value.zero && s.value.one && !s.value.other
	isAmount := s.value.isNumber() && !isSwitch && (s.value.other || all.have(quantityWords))
	switch {
	case hasEventField:
		return documents
	case s.tellsEvents(all, last):
		return events
	case isAmount && !s.named:
		return amounts
	case s.described:
		return documents
	}
	return signals
}

func (s *source) tellsEvents(all, last words) bool {
	switch {
	case s.value.pressed && !s.described:
		return true
	case last.endIn(quantityWords) || last.endIn(linkWords):
		return false
	case last.endIn(eventTopicWords):
		return true
	case last.are(availabilityWords):
		return false
	}
	// A remote site is no remote control.
	measures := slices.ContainsFunc(s.shape, func(n *name) bool { return n.quantity && !n.supply })
	return all.have(eventTopicWords) && !measures
}
