package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"weir/message/form"
	"weir/message/ref"
	"weir/message/topic"
)

// Pipeline is one pipeline, with defaults filled in.
//
// Its JSON form is kept in state directories, where it tells whether a pipeline
// has changed and where an old one's messages were headed. So JSON names never
// change, and a new field is omitted when zero and then means what its absence did.
type Pipeline struct {
	Name            string         `json:"name"`
	From            []string       `json:"from"`
	Except          []string       `json:"except,omitempty"`
	GroupBy         []Key          `json:"group_by,omitempty"`
	Steps           []Step         `json:"steps,omitempty"`
	Urgent          *Urgent        `json:"urgent,omitempty"`
	To              []ref.Template `json:"to"`
	BlockedTo       []ref.Template `json:"blocked_to,omitempty"`
	ErrorsTo        []ref.Template `json:"errors_to,omitempty"`
	PassErrors      bool           `json:"pass_errors,omitempty"`
	ProcessRetained bool           `json:"process_retained,omitempty"`
	QoS             byte           `json:"qos"`
	Retain          bool           `json:"retain,omitempty"`
}

// Key is one item of group_by: a reference or a template, for ref.ParseKey.
type Key struct {
	Field    string `json:"field"`
	Optional bool   `json:"optional,omitempty"`
}

// Urgent says which messages the thinning steps let through.
type Urgent struct {
	When    string          `json:"when,omitempty"`
	Crosses string          `json:"crosses,omitempty"`
	Changed []ref.Reference `json:"changed,omitempty"`
}

// Controls returns the control topics of the pipeline's gates.
func (p *Pipeline) Controls() []string {
	var controls []string
	for _, step := range p.Steps {
		if step.Gate != nil && step.Gate.Topic != "" {
			controls = append(controls, step.Gate.Topic)
		}
	}
	return controls
}

// Filters returns what must be subscribed to for the pipeline.
func (p *Pipeline) Filters() []string { return slices.Concat(p.From, p.Controls()) }

// Takes reports whether a message on the topic is data for the pipeline.
func (p *Pipeline) Takes(name string) bool {
	return slices.ContainsFunc(p.From, func(filter string) bool { return topic.Match(topic.Plain(filter), name) }) &&
		!topic.MatchAny(p.Except, name) && !slices.Contains(p.Controls(), name)
}

// locatedPipeline keeps the place of each key for checks across pipelines.
type locatedPipeline struct {
	Pipeline
	keys form.Mapping
}

func readPipelines(list form.Node) []locatedPipeline {
	if !list.Present() || list.Blank() || (list.Is(yaml.SequenceNode) && len(list.YAML.Content) == 0) {
		list.Fail("there is no pipeline; write at least one, with name, from and to")
		return nil
	}
	var pipelines []locatedPipeline
	lines := map[string]int{}
	for _, item := range list.List() {
		pipeline := readPipeline(item)
		name := pipeline.keys.Get("name")
		if line, taken := lines[pipeline.Name]; taken && pipeline.Name != "" {
			name.Fail("%q is already the name of the pipeline on line %d; write a unique name", pipeline.Name, line)
		}
		lines[pipeline.Name] = name.Line
		pipelines = append(pipelines, pipeline)
	}
	return pipelines
}

func readPipeline(n form.Node) locatedPipeline {
	m := n.Mapping("name", "from", "except", "group_by", "steps", "urgent", "to", "blocked_to", "errors_to",
		"on_error", "retained", "qos", "retain", "share_keeps_keys")
	p := Pipeline{
		Name:            form.Parsed(m.Require("name", "temperature"), parseName),
		From:            form.ParsedEach(m.Require("from", "sensors/#").SomeItems(), form.ParseSharedFilter),
		Except:          form.ParsedEach(m.Get("except").Items(), form.ParseFilter),
		GroupBy:         readKeys(m.Get("group_by")),
		Urgent:          readUrgent(m.Get("urgent")),
		To:              form.ParsedEach(m.Require("to", "sampled/{topic}").SomeItems(), ref.ParseTopic),
		BlockedTo:       form.ParsedEach(m.Get("blocked_to").SomeItems(), ref.ParseTopic),
		ErrorsTo:        form.ParsedEach(m.Get("errors_to").SomeItems(), ref.ParseTopic),
		PassErrors:      m.Get("on_error").Word("drop", "pass") == "pass",
		ProcessRetained: m.Get("retained").Word("ignore", "process") == "process",
		QoS:             byte(m.Get("qos").Integer(0, 2, 1)),
		Retain:          m.Get("retain").Boolean(),
	}
	if steps := m.Get("steps"); !steps.Blank() {
		for _, item := range steps.List() {
			if step, ok := readStep(item); ok {
				p.Steps = append(p.Steps, step)
				step.Await.warnOfUnreachable(item, p.From)
			}
		}
	}
	if copies(p.Steps) > maxCopies {
		m.Get("steps").Fail("the repeat steps together make more than %d copies of one message; lower their counts", maxCopies)
	}
	if from := m.Get("from"); !m.Get("group_by").Present() &&
		slices.ContainsFunc(p.From, topic.HasWildcard) && slices.ContainsFunc(p.Steps, Step.thins) {
		from.Warn("without group_by, all devices under this wildcard share one group; " +
			"add group_by: topic, or group_by: [] if one group is meant")
	}
	return locatedPipeline{p, m}
}

func parseName(name string) (string, error) {
	const maxLength = 200
	if strings.TrimSpace(name) == "" || len(name) > maxLength || strings.ContainsFunc(name, unicode.IsControl) {
		return "", fmt.Errorf("write a name of 1 to %d bytes, without control characters", maxLength)
	}
	return name, nil
}

func readKeys(n form.Node) []Key {
	var keys []Key
	for _, item := range n.Items() {
		var key Key
		// An unquoted {name} is a mapping too, with one key and no value.
		if item.Is(yaml.MappingNode) && (len(item.YAML.Content) != 2 || item.YAML.Content[1].Value != "") {
			m := item.Mapping("field", "optional")
			item, key.Optional = m.Require("field", "channel"), m.Get("optional").Boolean()
		}
		key.Field = form.Parsed(item, func(text string) (string, error) {
			if strings.Contains(text, ", ") && !strings.Contains(text, "{") {
				return "", errors.New("several references are written as a list, as in [model, id]")
			}
			if first, _, _ := strings.Cut(text, "."); first != "topic" && strings.EqualFold(first, "topic") {
				item.Warn(fmt.Sprintf("%s is a JSON field; write topic in lower case for the topic, or payload.%[1]s if the field is meant", text))
			}
			_, err := ref.ParseKey(text)
			return text, err
		})
		keys = append(keys, key)
	}
	return keys
}

func readUrgent(n form.Node) *Urgent {
	if !n.Present() {
		return nil
	}
	m := n.Mapping("when", "crosses", "changed")
	m.AtLeastOne("when", "crosses", "changed")
	return &Urgent{
		When:    m.Get("when").Condition(),
		Crosses: m.Get("crosses").Condition(),
		Changed: form.ParsedEach(m.Get("changed").SomeItems(), parseField),
	}
}

// parseField reads a reference where no template may stand.
func parseField(text string) (ref.Reference, error) {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		return ref.Reference{}, fmt.Errorf("braces belong in templates; write %q", strings.Trim(text, "{}"))
	}
	return ref.Parse(text)
}
