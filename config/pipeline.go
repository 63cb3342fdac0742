package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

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
	keys mapping
}

func (p *parser) pipelines(list node) []locatedPipeline {
	if !list.present() || list.blank() || (list.is(yaml.SequenceNode) && len(list.yaml.Content) == 0) {
		list.fail("there is no pipeline; write at least one, with name, from and to")
		return nil
	}
	var pipelines []locatedPipeline
	lines := map[string]int{}
	for _, item := range list.list() {
		pipeline := readPipeline(item)
		name := pipeline.keys.get("name")
		if line, taken := lines[pipeline.Name]; taken && pipeline.Name != "" {
			name.fail("%q is already the name of the pipeline on line %d; write a unique name", pipeline.Name, line)
		}
		lines[pipeline.Name] = name.line
		pipelines = append(pipelines, pipeline)
	}
	return pipelines
}

func readPipeline(n node) locatedPipeline {
	m := n.mapping("name", "from", "except", "group_by", "steps", "urgent", "to", "blocked_to", "errors_to",
		"on_error", "retained", "qos", "retain", "share_keeps_keys")
	p := Pipeline{
		Name:            parsed(m.require("name", "temperature"), parseName),
		From:            parsedEach(m.require("from", "sensors/#").someItems(), parseSharedFilter),
		Except:          parsedEach(m.get("except").items(), parseFilter),
		GroupBy:         readKeys(m.get("group_by")),
		Urgent:          readUrgent(m.get("urgent")),
		To:              parsedEach(m.require("to", "sampled/{topic}").someItems(), ref.ParseTopic),
		BlockedTo:       parsedEach(m.get("blocked_to").someItems(), ref.ParseTopic),
		ErrorsTo:        parsedEach(m.get("errors_to").someItems(), ref.ParseTopic),
		PassErrors:      m.get("on_error").word("drop", "pass") == "pass",
		ProcessRetained: m.get("retained").word("ignore", "process") == "process",
		QoS:             byte(m.get("qos").integer(0, 2, 1)),
		Retain:          m.get("retain").boolean(),
	}
	if steps := m.get("steps"); !steps.blank() {
		for _, item := range steps.list() {
			if step, ok := readStep(item); ok {
				p.Steps = append(p.Steps, step)
				step.Await.warnOfUnreachable(item, p.From)
			}
		}
	}
	if copies(p.Steps) > maxCopies {
		m.get("steps").fail("the repeat steps together make more than %d copies of one message; lower their counts", maxCopies)
	}
	if from := m.get("from"); !m.get("group_by").present() &&
		slices.ContainsFunc(p.From, topic.HasWildcard) && slices.ContainsFunc(p.Steps, Step.thins) {
		from.warn("without group_by, all devices under this wildcard share one group; " +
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

func readKeys(n node) []Key {
	var keys []Key
	for _, item := range n.items() {
		var key Key
		// An unquoted {name} is a mapping too, with one key and no value.
		if item.is(yaml.MappingNode) && (len(item.yaml.Content) != 2 || item.yaml.Content[1].Value != "") {
			m := item.mapping("field", "optional")
			item, key.Optional = m.require("field", "channel"), m.get("optional").boolean()
		}
		key.Field = parsed(item, func(text string) (string, error) {
			if strings.Contains(text, ", ") && !strings.Contains(text, "{") {
				return "", errors.New("several references are written as a list, as in [model, id]")
			}
			if first, _, _ := strings.Cut(text, "."); first != "topic" && strings.EqualFold(first, "topic") {
				item.warn(fmt.Sprintf("%s is a JSON field; write topic in lower case for the topic, or payload.%[1]s if the field is meant", text))
			}
			_, err := ref.ParseKey(text)
			return text, err
		})
		keys = append(keys, key)
	}
	return keys
}

func readUrgent(n node) *Urgent {
	if !n.present() {
		return nil
	}
	m := n.mapping("when", "crosses", "changed")
	if len(m.values) == 0 && !m.malformed {
		n.fail("write at least one of when, crosses or changed")
	}
	return &Urgent{
		When:    m.get("when").condition(),
		Crosses: m.get("crosses").condition(),
		Changed: parsedEach(m.get("changed").someItems(), parseField),
	}
}

// parseField reads a reference where no template may stand.
func parseField(text string) (ref.Reference, error) {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		return ref.Reference{}, fmt.Errorf("braces belong in templates; write %q", strings.Trim(text, "{}"))
	}
	return ref.Parse(text)
}
