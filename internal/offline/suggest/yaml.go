package suggest

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

const lineWidth = 100

// pipelineYAML is a pipeline as a configuration has it.
type pipelineYAML struct {
	Name     string
	From     []string
	Except   []string    `yaml:",omitempty,flow"`
	Fallback bool        `yaml:",omitempty"`
	Retained string      `yaml:",omitempty"`
	GroupBy  []yaml.Node `yaml:"group_by,omitempty"`
	Time     string      `yaml:",omitempty"`
	Urgent   urgentYAML  `yaml:",omitempty"`
	// Steps are by their kind.
	Steps []map[string]stepYAML `yaml:",omitempty"`
	To    string

	comments []string
}

type urgentYAML struct {
	When    string   `yaml:",omitempty"`
	Crosses []string `yaml:",omitempty"`
	Changed stepYAML `yaml:",omitempty"`
}

type stepYAML struct {
	Field, Ignore []string             `yaml:",omitempty"`
	Change, Error map[string]yaml.Node `yaml:",omitempty"`
	Lat, Lon      string               `yaml:",omitempty"`
	Metres        float64              `yaml:",omitempty"`
	Heartbeat     string               `yaml:",omitempty"`
	MaxWait       string               `yaml:"max_wait,omitempty"`
}

func plain(value string) yaml.Node { return yaml.Node{Kind: yaml.ScalarNode, Value: value} }

// optionalKey returns an item of group_by.
func optionalKey(reference string) yaml.Node {
	return yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{
		new(plain("field")), {Kind: yaml.ScalarNode, Tag: "!!str", Value: reference}, new(plain("optional")), new(plain("true")),
	}}
}

// encode returns the pipelines with their comments, and a blank line between them.
func encode(pipelines []pipelineYAML) (string, error) {
	var root yaml.Node
	if err := root.Encode(map[string][]pipelineYAML{"pipelines": pipelines}); err != nil {
		return "", err
	}
	for i, node := range root.Content[1].Content {
		tidy(node)
		node.Style, node.HeadComment = 0, comment(pipelines[i].comments)
		for key := 0; key < len(node.Content); key += 2 {
			if steps := node.Content[key+1]; node.Content[key].Value == "steps" {
				steps.Style, steps.Content[0].Style = 0, 0
			}
		}
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(&root)
	return strings.ReplaceAll(out.String(), "/{topic}\n  #", "/{topic}\n\n  #"), err
}

// tidy drops the brackets of a single item, and puts on one line what fits there. It returns the width of that line.
func tidy(n *yaml.Node) (width int) {
	if n.Kind == yaml.SequenceNode && len(n.Content) == 1 && n.Content[0].Kind == yaml.ScalarNode {
		*n = *n.Content[0]
	}
	width = len(n.Value) + len(", ")
	for _, item := range n.Content {
		width += tidy(item)
	}
	if n.Kind != yaml.ScalarNode && width <= lineWidth {
		n.Style = yaml.FlowStyle
	}
	return width
}

// comment takes printable sentences, and starts a line with each.
func comment(sentences []string) string {
	var lines []string
	for _, sentence := range sentences {
		line := "#"
		for word := range strings.FieldsSeq(sentence) {
			if len(line)+len(word) > lineWidth {
				lines, line = append(lines, line), "#"
			}
			line += " " + word
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
