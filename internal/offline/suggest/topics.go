package suggest

import (
	"math"
	"slices"
	"strings"

	"weir/internal/offline/capture"
	"weir/message/ref"
	"weir/message/topic"
)

// Why no pipeline takes a topic.
const (
	systemTopics  = "the broker's own $ topics"
	commandTopics = "commands"
	ownOutput     = "Weir's own output"
)

// commandFilters are where Tasmota, zigbee2mqtt, Homie and their like take commands. A get
// further up is no command, since some devices publish their readings below one.
var commandFilters = strings.Fields(`cmnd/# +/cmnd/# +/set/# +/+/set/# +/+/+/set/# +/+/+/+/set/# +/get +/+/get +/+/+/get zigbee2mqtt/+/get/#`)

// unthinnableFilters are discovery, and Sparkplug, whose messages are numbered.
var unthinnableFilters = strings.Fields(`homeassistant/+/+/config homeassistant/+/+/+/config tasmota/discovery/# spBv1.0/# spAv1.0/#`)

// A topic's shape is the first maxShape names in its first shapeMessages messages.
const maxShape, shapeMessages = 64, 16

// source is one topic of the capture, with enough of its traffic to tell its family.
type source struct {
	topic string
	// messages and bytes leave out retained replays.
	messages, bytes int
	// omission is why no pipeline takes the topic, or "".
	omission string
	kind     kind
	// meaning is what the topic tells of a value without a name of its own.
	meaning meaning
	family  *family

	shape []*name
	// named says that the payload names what it measures, and described that it has
	// some field which tells its kind.
	named, described bool
	// value follows a bare payload, or a field such as value. LogSteps sums the logarithms of its changes.
	value    series
	logSteps float64
	pressed  bool
}

func newSource(name string) *source {
	s := &source{topic: name, meaning: genericName.explainedBy(name).meaning}
	if strings.HasPrefix(name, "$") {
		s.omission = systemTopics
	} else if topic.MatchAny(commandFilters, name) {
		s.omission = commandTopics
	}
	return s
}

func (s *source) add(r *capture.Record, names dictionary) {
	s.messages++
	s.bytes += len(r.Topic) + len(r.Payload)
	if s.omission != "" || (s.named && s.messages > shapeMessages) {
		return
	}
	ref.Leaves(r.Payload, func(text string, value ref.Value) bool {
		n := names.lookUp(text)
		if len(s.shape) < maxShape && !slices.Contains(s.shape, n) {
			s.shape = append(s.shape, n)
			s.described = s.described || n.tellsKind()
		}
		switch number, isNumber := value.Number(); {
		case !n.generic:
			s.named = s.named || (isNumber && n.measures() && n.tellsKind())
		case !isNumber:
			s.pressed = s.pressed || pressValues[strings.ToLower(value.Text)]
		default:
			if step := s.value.add(number.Float()); step != 0 {
				s.logSteps += math.Log(min(math.Abs(step), math.MaxFloat64))
			}
		}
		return true
	})
}

// usualStep returns the geometric mean of the value's changes, or 0 if it has none.
func (s *source) usualStep() float64 {
	if s.value.changes == 0 {
		return 0
	}
	return math.Exp(s.logSteps / float64(s.value.changes))
}

// kind is the sort of traffic on a topic. A family has one.
type kind uint8

const (
	// documents are JSON that names what it holds.
	documents kind = iota
	// amounts are one measured number, which only the topic explains.
	amounts
	// signals are one text, boolean, switch or setting.
	signals
	// events are known to matter each time.
	events
)

func (s *source) findKind() kind {
	all, last := split(s.topic), split(lastLevel(s.topic))
	subject := s.meaning
	isNumber := s.value.readings > 0 && !s.value.isSwitch() && (s.value.other || subject.quantity)
	switch {
	case topic.MatchAny(unthinnableFilters, s.topic):
		return events
	case slices.ContainsFunc(s.shape, func(n *name) bool { return n.event }):
		return documents
	case s.tellsEvents(all, last):
		return events
	case isNumber && !s.named && !subject.setting && !s.value.isSet(subject):
		return amounts
	case s.described:
		return documents
	}
	return signals
}

func (s *source) tellsEvents(all, last words) bool {
	switch {
	case s.pressed && !s.described:
		return true
	case last.endIn(quantityWords) || last.endIn(linkWords):
		return false
	case last.endIn(eventTopicWords), all.have(alarmWords) && !last.are(availabilityWords):
		return true
	case last.are(availabilityWords):
		return false
	}
	// A remote site is no remote control.
	measures := slices.ContainsFunc(s.shape, func(n *name) bool { return n.quantity && !n.supply })
	return all.have(eventTopicWords) && !measures
}

func lastLevel(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }
