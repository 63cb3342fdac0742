package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"weir/message/form"
	"weir/message/ref"
	"weir/message/topic"
	"weir/processor"
	"weir/processor/step"
)

// locatedPipeline keeps the place of each key for checks across pipelines.
type locatedPipeline struct {
	processor.Spec
	keys form.Mapping
}

func readPipelines(list form.Node, cfg *Config) []locatedPipeline {
	if !list.Present() || list.Blank() || (list.Is(yaml.SequenceNode) && len(list.YAML.Content) == 0) {
		list.Fail("there is no pipeline; write at least one, with name, from and to")
		return nil
	}
	var pipelines []locatedPipeline
	lines := map[string]int{}
	for _, item := range list.List() {
		pipeline := readPipeline(item)
		pipeline.readDirection(cfg)
		pipeline.readRetain(cfg)
		pipeline.readMaxScale(cfg)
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
	m := n.Mapping("name", "direction", "from", "except", "fallback", "group_by", "time", "steps", "urgent", "to", "blocked_to", "errors_to",
		"on_error", "retained", "qos", "retain", "expire", "max_scale", "share_keeps_keys")
	p := locatedPipeline{keys: m, Spec: processor.Spec{
		Name:            form.Parsed(m.Require("name", "temperature"), parseName),
		From:            form.ParsedEach(m.Require("from", "sensors/#").SomeItems(), form.ParseSharedFilter),
		Except:          form.ParsedEach(m.Get("except").Items(), form.ParseFilter),
		GroupBy:         readKeys(m.Get("group_by")),
		Time:            readTime(m.Get("time")),
		To:              readTopics(m.Require("to", "sampled/{topic}")),
		BlockedTo:       readTopics(m.Get("blocked_to")),
		ErrorsTo:        readTopics(m.Get("errors_to")),
		PassErrors:      m.Get("on_error").Word("drop", "pass") == "pass",
		ProcessRetained: m.Get("retained").Word("ignore", "process") == "process",
		QoS:             byte(m.Get("qos").Integer(0, 2, 1)),
		Expire:          m.Get("expire").Duration(),
	}}
	p.readUrgent(m.Get("urgent"))
	p.readSteps(m.Get("steps"))
	return p
}

func parseName(name string) (string, error) {
	const maxLength = 200
	if strings.TrimSpace(name) == "" || len(name) > maxLength || strings.ContainsFunc(name, unicode.IsControl) {
		return "", fmt.Errorf("write a name of 1 to %d bytes, without control characters", maxLength)
	}
	return name, nil
}

func readTopics(n form.Node) []ref.Template { return form.ParsedEach(n.SomeItems(), ref.ParseTopic) }

// hasKeys tells a set of keys from an unquoted {name}, which to YAML is one key with no value.
func hasKeys(n form.Node) bool {
	return n.Is(yaml.MappingNode) && (len(n.YAML.Content) != 2 || n.YAML.Content[1].Value != "")
}

func readKeys(n form.Node) []processor.Key {
	if !n.Present() {
		return processor.ByTopic()
	}
	var keys []processor.Key
	for _, item := range n.Items() {
		var key processor.Key
		if hasKeys(item) {
			m := item.Mapping("field", "optional", "names_in")
			m.ExactlyOne("field", "names_in")
			m.OnlyWith("optional", "field")
			item, key.Optional = m.Get("field"), m.Get("optional").Boolean()
			key.NamesIn = form.Parsed(m.Get("names_in"), parseContainer)
		}
		key.Field = form.Parsed(item, func(text string) (*ref.Key, error) {
			if strings.Contains(text, ", ") && !strings.Contains(text, "{") {
				return nil, errors.New("several references are written as a list, as in [model, id]")
			}
			if first, _, _ := strings.Cut(text, "."); first != "topic" && strings.EqualFold(first, "topic") {
				item.Warn(fmt.Sprintf("%s is a JSON field; write topic in lower case for the topic, or payload.%[1]s if the field is meant", text))
			}
			field, err := ref.ParseKey(text)
			return &field, err
		})
		keys = append(keys, key)
	}
	return keys
}

func parseContainer(text string) (*ref.Reference, error) {
	container, err := ref.ParseField(text)
	if err == nil && !container.ReadsPayload() {
		err = fmt.Errorf("%s has no field names; write payload, or a field that holds an object", text)
	}
	return &container, err
}

func readTime(n form.Node) *processor.DeviceTime {
	if !n.Present() {
		return nil
	}
	t := &processor.DeviceTime{Wait: 5 * time.Second, Zone: n.Doc.Zone}
	if hasKeys(n) {
		m := n.Mapping("field", "unit", "wait")
		if unit := m.Get("unit"); unit.Present() {
			t.Unit, _ = time.ParseDuration("1" + unit.Word("s", "ms", "us", "ns")) // Word gives one of them
		}
		if wait := m.Get("wait"); wait.Present() {
			t.Wait = form.Parsed(wait, form.ParseDuration)
		}
		n = m.Require("field", "ts")
	}
	t.Field = form.Parsed(n, func(text string) (ref.Reference, error) {
		if _, err := form.ParseDuration(text); err == nil {
			return ref.Reference{}, fmt.Errorf("time names the field that holds a message's own time, as in time: ts; "+
				"for windows of %s write steps: [window: {time: %[1]s}]", text)
		}
		return ref.ParseField(text)
	})
	return t
}

func (p *locatedPipeline) readUrgent(n form.Node) {
	if !n.Present() {
		return
	}
	m := n.MappingWithHints(map[string]string{
		"for":    "this belongs to an alarm, as in crosses: {when: payload > 8, for: 20m}",
		"until":  "this belongs to an alarm, as in crosses: {when: payload > 8, until: payload < 6}",
		"silent": "this is an alarm; write crosses: {silent: 10m}",
	}, "when", "crosses", "changed", "to", "clear_to")
	m.OnlyWith("clear_to", "crosses")
	p.Urgent, p.UrgentTo, p.ClearTo = step.ReadUrgent(m), readTopics(m.Get("to")), readTopics(m.Get("clear_to"))
	if p.Urgent.HasTimed() && !m.Get("to").Present() {
		m.Get("crosses").Fail("an alarm with for or silent turns on without a message, and shows only as a copy; add urgent.to, such as to: \"alarms/{topic}\"")
	}
	p.checkApartFromTo(m.Get("to"), p.UrgentTo)
	p.checkApartFromTo(m.Get("clear_to"), p.ClearTo)
}

func (p *locatedPipeline) checkApartFromTo(key form.Node, templates []ref.Template) {
	for _, template := range templates {
		if slices.ContainsFunc(p.To, template.Same) {
			key.Fail("%q is in to as well, which keeps its order while urgent messages go ahead of any backlog; "+
				"write another topic, such as alarms/{topic}", template)
		}
	}
}

// maxCopies bounds what one message can become, since copies made at once are all in memory.
const maxCopies = 100_000

func (p *locatedPipeline) readSteps(list form.Node) {
	if list.Blank() {
		return
	}
	copies := 1.0
	for _, item := range list.List() {
		definition, ok := step.Read(item)
		if !ok {
			continue
		}
		p.Steps = append(p.Steps, definition)
		traits := definition.Traits()
		copies *= float64(max(1, traits.Copies))
		p.checkAwaited(item, traits.Awaits)
		p.checkResets(item, traits.ResetOn)
		if traits.Screens && p.Screens() < len(p.Steps) {
			item.Fail("%s decides what is a reading at all, so it must come first; move it above %s", definition.Kind, p.Steps[p.Screens()].Kind)
		}
		if traits.GatesByCondition && len(p.UrgentTopics()) > 0 {
			item.Warn("urgent.to does not pass through a gate, so what this one blocks can still raise or end an alarm; to keep out bad readings, write drop as the first step")
		}
		if traits.DrawsLines && p.Time == nil {
			item.Fail("%s needs each reading's own time; add its field to the pipeline, as in time: ts. Kept messages leave late, so a "+
				"consumer that stamps them on receipt sees about ten times the error; for such a consumer, use deadband", definition.Kind)
		}
	}
	if copies > maxCopies {
		list.Fail("the repeat steps together make more than %d copies of one message; lower their counts", maxCopies)
	}
}

// checkAwaited also makes one group the default, since await joins topics.
func (p *locatedPipeline) checkAwaited(item form.Node, filters []string) {
	if len(filters) > 0 && !p.keys.Get("group_by").Present() {
		p.GroupBy = nil
		if i := slices.IndexFunc(filters, topic.HasWildcard); i >= 0 {
			item.Fail("%q matches several devices, whose messages would displace each other; add group_by with what belongs "+
				"together, such as topic.1, or group_by: [] if one group is meant", filters[i])
		}
	}
	for _, filter := range filters {
		if !slices.ContainsFunc(p.From, func(source string) bool { return topic.Overlap(topic.Plain(source), filter) }) {
			item.Warn(fmt.Sprintf("from takes nothing that matches %q, so no set is ever complete; add it to from", filter))
		}
	}
}

func (p *locatedPipeline) checkResets(item form.Node, filters []string) {
	hasData := func(from string) bool {
		return !slices.ContainsFunc(filters, func(filter string) bool { return topic.Covers(filter, topic.Plain(from)) })
	}
	if len(p.From) > 0 && !slices.ContainsFunc(p.From, hasData) {
		item.Fail("reset_on matches all of from, and a message that resets is not passed on; narrow it to the topics that should reset")
	}
	for _, filter := range filters {
		if strings.Contains(filter, "{topic") {
			item.Fail("reset_on takes filters, and %q is a template; write + for a level that varies", filter)
		}
	}
}
