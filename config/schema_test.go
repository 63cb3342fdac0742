package config_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"weir/config"
)

// schemaNode is the part of JSON Schema that says which keys and words there are.
type schemaNode struct {
	Ref         string                 `json:"$ref"`
	Definitions map[string]*schemaNode `json:"$defs"`
	Properties  map[string]*schemaNode
	Items       *schemaNode
	AnyOf       []*schemaNode
	Enum        []json.RawMessage
	Default     json.RawMessage
}

// walk visits each node, with a function that puts a value at that place of a configuration.
func (n *schemaNode) walk(root *schemaNode, place func(string) string, visit func(*schemaNode, func(string) string)) {
	visit(n, place)
	if name, found := strings.CutPrefix(n.Ref, "#/$defs/"); found {
		name, key, isKey := strings.Cut(name, "/properties/")
		target := root.Definitions[name]
		if isKey {
			target = target.Properties[key]
		}
		target.walk(root, place, visit)
	}
	for _, choice := range n.AnyOf {
		choice.walk(root, place, visit)
	}
	if n.Items != nil {
		n.Items.walk(root, func(value string) string { return place("[" + value + "]") }, visit)
	}
	for key, child := range n.Properties {
		child.walk(root, func(value string) string { return place("{" + key + ": " + value + "}") }, visit)
	}
}

func readSchema(t *testing.T) *schemaNode {
	t.Helper()
	var root schemaNode
	data, err := os.ReadFile("schema.json")
	if err == nil {
		err = json.Unmarshal(data, &root)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &root
}

// The parser names the keys and words that it takes when it is given a wrong one.
func TestTheSchemaHasExactlyTheParsersKeysAndWords(t *testing.T) {
	root, objects := readSchema(t), 0
	keyList, wordList := regexp.MustCompile(`zzzz: unknown key; the keys here are (.*)`), regexp.MustCompile(`"zzzz".* write (.*)`)
	root.walk(root, strings.TrimSpace, func(n *schemaNode, place func(string) string) {
		var said, want []string
		switch {
		case n.Properties != nil:
			objects++
			said, want = keyList.FindStringSubmatch(problems(place("{zzzz: 1}"))), slices.Collect(maps.Keys(n.Properties))
		case n.Enum != nil:
			for _, word := range n.Enum {
				want = append(want, strings.Trim(string(word), `"`))
			}
			if strings.ContainsAny(want[0], "0123456789") {
				return
			}
			said = wordList.FindStringSubmatch(problems(place("zzzz")))
		default:
			return
		}
		if said == nil || !slices.Equal(slices.Sorted(slices.Values(regexp.MustCompile(", | or ").Split(said[1], -1))), slices.Sorted(slices.Values(want))) {
			t.Errorf("at %s the schema has %v, and the parser says %q", place("..."), want, said)
		}
	})
	if objects < 20 {
		t.Errorf("only %d sets of keys were compared", objects)
	}
}

func settingsOf(c *config.Config) config.Config {
	return config.Config{Broker: c.Broker, State: c.State, HTTPListen: c.HTTPListen, Log: c.Log, Limits: c.Limits}
}

func TestTheSchemasDefaultSettingsAreTheParsers(t *testing.T) {
	root, text := readSchema(t), minimal
	for _, section := range []string{"broker", "state", "http", "log", "limits"} {
		keys := root.Properties[section].Properties
		if keys == nil {
			keys = root.Definitions[section].Properties
		}
		for key, n := range keys {
			if n.Default != nil {
				text += fmt.Sprintf("%s.%s: %s\n", section, key, n.Default)
			}
		}
	}
	if got, want := parse(t, text), parse(t, minimal); !reflect.DeepEqual(settingsOf(got), settingsOf(want)) || strings.Count(text, "\n") < 10 {
		t.Errorf("%s\ngives %+v, want %+v", text, got, want)
	}
}
