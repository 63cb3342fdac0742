package processor

import (
	"encoding/json"
	"iter"
	"slices"
	"time"

	"weir/message/form"
	"weir/message/ref"
	"weir/message/topic"
	"weir/processor/step"
)

// Spec is a pipeline's definition, with defaults filled in. It never changes.
//
// Its JSON form is kept in state directories, where it tells whether a pipeline
// has changed and where an old one's messages were headed. So JSON names never
// change, and a new field is omitted when zero and then means what its absence did.
type Spec struct {
	Name            string            `json:"name"`
	Direction       Direction         `json:"direction,omitempty"`
	From            []string          `json:"from"`
	Except          []string          `json:"except,omitempty"`
	Above           []Claim           `json:"above,omitempty"`
	GroupBy         []Key             `json:"group_by,omitempty"`
	Time            *DeviceTime       `json:"time,omitempty"`
	Steps           []step.Definition `json:"steps,omitempty"`
	Urgent          *step.Urgent      `json:"urgent,omitempty"`
	UrgentTo        []ref.Template    `json:"urgent_to,omitempty"`
	ClearTo         []ref.Template    `json:"clear_to,omitempty"`
	To              []ref.Template    `json:"to"`
	BlockedTo       []ref.Template    `json:"blocked_to,omitempty"`
	ErrorsTo        []ref.Template    `json:"errors_to,omitempty"`
	PassErrors      bool              `json:"pass_errors,omitempty"`
	ProcessRetained bool              `json:"process_retained,omitempty"`
	QoS             byte              `json:"qos"`
	Retain          bool              `json:"retain,omitempty"`
	// KeepsQoS has what came at QoS 0 leave so, and KeepsRetain gives each message its sender's retain flag.
	KeepsQoS    bool          `json:"keeps_qos,omitempty"`
	KeepsRetain bool          `json:"keeps_retain,omitempty"`
	Expire      time.Duration `json:"expire,omitempty"`
	// MaxScale is the most that a budget widens the tolerances by, or zero if no budget applies. It is no part of the definition.
	MaxScale float64 `json:"-"`
}

// Definition returns the stored form. Pipelines with equal definitions are the same.
func (s *Spec) Definition() string {
	stored := *s
	stored.GroupBy = s.keys()
	text, _ := json.Marshal(&stored) // it holds nothing that cannot be written
	return string(text)
}

// keys returns what makes a group's key. With one topic, one group is that topic's.
func (s *Spec) keys() []Key {
	if len(s.GroupBy) == 0 && s.hasOneTopic() {
		return ByTopic()
	}
	return s.GroupBy
}

func (s *Spec) isByTopic() bool { return slices.Equal(form.Texts(s.keys()), form.Texts(ByTopic())) }

// onlyKey returns the key of the one group, if the pipeline can have no other.
func (s *Spec) onlyKey() (key string, found bool) {
	if s.hasOneTopic() && s.isByTopic() {
		return topic.Plain(s.From[0]), true
	}
	return "", len(s.keys()) == 0
}

func (s *Spec) hasOneTopic() bool { return len(s.From) == 1 && !topic.HasWildcard(s.From[0]) }

// Traits yields those of urgent, if there is that, and of each step.
func (s *Spec) Traits() iter.Seq[step.Traits] {
	return func(yield func(step.Traits) bool) {
		if s.Urgent != nil && !yield(s.Urgent.Traits()) {
			return
		}
		for _, definition := range s.Steps {
			if !yield(definition.Traits()) {
				return
			}
		}
	}
}

func (s *Spec) has(trait func(step.Traits) bool) bool {
	return slices.ContainsFunc(slices.Collect(s.Traits()), trait)
}

// UrgentTopics returns those that go ahead of any backlog.
func (s *Spec) UrgentTopics() []ref.Template { return slices.Concat(s.UrgentTo, s.ClearTo) }

// Screens counts the first steps, which decide what is a reading at all.
func (s *Spec) Screens() (steps int) {
	for steps < len(s.Steps) && s.Steps[steps].Traits().Screens {
		steps++
	}
	return steps
}

// Widest returns the tolerances at MaxScale, of each step that has any to widen.
func (s *Spec) Widest() (tolerances []string) {
	for _, definition := range s.Steps {
		if scalable, ok := definition.Spec.(step.Scalable); ok && s.MaxScale > 1 {
			tolerances = append(tolerances, scalable.Widened(s.MaxScale))
		}
	}
	return slices.DeleteFunc(tolerances, func(text string) bool { return text == "" })
}

// DependsOnGroup reports whether a message's fate depends on the others in its group.
func (s *Spec) DependsOnGroup() bool { return s.has(func(t step.Traits) bool { return t.ByGroup }) }

// DrawsLines reports whether the output is meant to be joined with lines.
func (s *Spec) DrawsLines() bool { return s.has(func(t step.Traits) bool { return t.DrawsLines }) }

// Numbers returns the fields that the steps compare by amount, each once. One may be
// the payload, an object or an array, and then stands for the numbers within.
func (s *Spec) Numbers() (fields []ref.Reference) {
	for traits := range s.Traits() {
		for _, field := range traits.Numbers {
			if !slices.ContainsFunc(fields, func(known ref.Reference) bool { return known.Same(&field) }) {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// Route returns the fields that a step takes for a position, if one does.
func (s *Spec) Route() (lat, lon ref.Reference, ok bool) {
	for traits := range s.Traits() {
		if traits.Route {
			return traits.Numbers[0], traits.Numbers[1], true
		}
	}
	return lat, lon, false
}

// Controls returns the control topics of the pipeline's gates.
func (s *Spec) Controls() (controls []string) {
	for traits := range s.Traits() {
		if traits.Control != "" {
			controls = append(controls, traits.Control)
		}
	}
	return controls
}

// ResetOn returns the filters on which a message makes one of the pipeline's steps forget.
func (s *Spec) ResetOn() (filters []string) {
	for traits := range s.Traits() {
		filters = append(filters, traits.ResetOn...)
	}
	return filters
}

// Filters returns what must be subscribed to for the pipeline.
func (s *Spec) Filters() []string { return slices.Concat(s.From, s.Controls(), s.ResetOn()) }

// IsControl reports whether a message on the topic sets one of the pipeline's steps.
func (s *Spec) IsControl(name string) bool {
	return slices.Contains(s.Controls(), name) || topic.MatchAny(s.ResetOn(), name)
}

// Takes reports whether a message on the topic is data for the pipeline.
func (s *Spec) Takes(name string) bool {
	return slices.ContainsFunc(s.From, func(filter string) bool { return topic.Match(topic.Plain(filter), name) }) &&
		!topic.MatchAny(s.Except, name) && !s.IsControl(name) &&
		!slices.ContainsFunc(s.Above, func(claim Claim) bool { return claim.covers(name) })
}

// Plan is what an engine is to run.
type Plan struct {
	Pipelines []Spec
	Limits    Limits
	// Zone is that of times which name none. It may be nil, for UTC.
	Zone *time.Location
	Topology
}

// Limits bound memory. Groups counts for each pipeline; the others are bytes.
type Limits struct{ Payload, Groups, Held int64 }
