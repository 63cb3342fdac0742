package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func manual(t *testing.T) []string { return glob(t, root+"/*.md", root+"/docs/*.md") }

// example matches a block of YAML, and the block of text that directly follows it, if one does.
var example = regexp.MustCompile("(?s)```yaml\n(.*?)```\n(?:\n```text\n(.*?)```)?")

var compiledSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	return jsonschema.NewCompiler().Compile(root + "/config/schema.json")
})

func schemaProblem(t *testing.T, config string) error {
	t.Helper()
	schema, err := compiledSchema()
	check(t, err)
	var document any // the validator takes nothing else
	check(t, yaml.Unmarshal([]byte(config), &document))
	return schema.Validate(document)
}

func TestEveryConfigurationShownPassesCheckAndTheSchema(t *testing.T) {
	var configs []string
	for _, path := range glob(t, root+"/config.example.yaml", root+"/examples/*/config.yaml", root+"/deploy/nats/weir-*.yaml") {
		configs = append(configs, read(t, path))
	}
	for _, path := range manual(t) {
		for _, match := range example.FindAllStringSubmatch(read(t, path), -1) {
			configs = append(configs, match[1])
		}
	}
	for _, config := range configs {
		if r := weir("", "check", "-c", file(t, "c.yaml", config)); r.status != 0 || r.err != "" {
			t.Errorf("%s\n%s", config, r.err)
		}
		if err := schemaProblem(t, config); err != nil {
			t.Errorf("%s\n%v", config, err)
		}
	}
}

func TestTheSchemaTakesAnEmptySectionAsCheckDoes(t *testing.T) {
	for _, section := range []string{"broker:", "broker: {tls: }", "output_broker:", "state:", "http:", "log:", "limits:"} {
		config := section + "\n" + wholeConfig("")
		weir("", "check", "-c", file(t, "c.yaml", config)).expect(t, 0)
		if err := schemaProblem(t, config); err != nil {
			t.Errorf("%s: %v", section, err)
		}
	}
}

func TestTheSchemaRefusesWhatCheckDoes(t *testing.T) {
	for _, keys := range []string{
		"qos: 3", "colour: red", "steps: [window: {time: 1000}]", "steps: [window: {time: 1s, length: 2}]",
		"steps: [throttle: {rate: 5}]", "steps: [throttle: {interval: 1s, mode: fast}]", "steps: [{delay: 1s, hours: {}}]", "urgent: {}",
		"steps: [trend: {error: 1}]", "steps: [track: {lat: a, lon: b, metres: 1}]", "steps: [window: {time: 1s, select: min}]",
		"steps: [window: {time: 1s, select: [last, MAX]}]",
	} {
		config := wholeConfig(keys + "\n")
		if weir("", "check", "-c", file(t, "c.yaml", config)).expect(t, 1); schemaProblem(t, config) == nil {
			t.Errorf("the schema takes %s", keys)
		}
	}
}

func TestTheExamplesGiveTheirOutput(t *testing.T) {
	for _, config := range glob(t, root+"/examples/*/config.yaml") {
		dir := filepath.Dir(config)
		if got := weir("", "replay", "-c", config, dir+"/capture.jsonl").expect(t, 0).out; got != read(t, dir+"/output.jsonl") {
			t.Errorf("%s gives\n%s", dir, got)
		}
	}
}

// A timeline in the manual has a row of seconds, then rows of "in TOPIC" or "out TOPIC",
// with each payload under its second. Commas join payloads of one instant.
func TestTheManualsTimelinesAreTrue(t *testing.T) {
	words, payloads, timelines := regexp.MustCompile(`\S+`), regexp.MustCompile(`\{.*?\}|[^,]+`), 0
	for _, match := range example.FindAllStringSubmatch(read(t, root+"/docs/steps.md"), -1) {
		seconds, rows, _ := strings.Cut(match[2], "\n")
		events := map[string][]line{}
		for row := range strings.Lines(rows) {
			label := strings.Fields(row)
			for _, cell := range words.FindAllStringIndex(row, -1)[2:] {
				for _, payload := range payloads.FindAllString(row[cell[0]:cell[1]], -1) {
					when := parseWhen(t, strings.Fields(seconds[cell[0]-1:])[0])
					events[label[0]] = append(events[label[0]], line{At: when, Topic: label[1], Payload: payload})
				}
			}
		}
		if timelines++; rows == "" {
			t.Errorf("no timeline follows\n%s", match[1])
		}
		slices.SortStableFunc(events["in"], func(a, b line) int { return a.At.Compare(b.At) })
		t.Run(strings.Fields(match[1])[3], func(t *testing.T) { expectTimeline(t, file(t, "c.yaml", match[1]), events["in"], events["out"], false) })
	}
	if timelines == 0 {
		t.Error("no timeline was found")
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, path := range manual(t) {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)[#)]`).FindAllStringSubmatch(read(t, path), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
