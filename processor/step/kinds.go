package step

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"weir/message/form"
)

var kinds = []kind{
	newKind("drop", readDrop),
	newKind("despike", readDespike),
	newKind("window", readWindow),
	newKind("throttle", readThrottle),
	newKind("debounce", readDebounce),
	newKind("deadband", readDeadband),
	newKind("trend", readTrend),
	newKind("track", readTrack),
	newKind("gate", readGate),
	newKind("hours", readHours),
	newKind("delay", readDelay),
	newKind("repeat", readRepeat),
	newKind("await", readAwait),
}

type kind struct {
	name   string
	read   func(form.Node) Spec
	decode func(stored []byte) (Spec, error)
}

func newKind[T Spec](name string, read func(form.Node) T) kind {
	return kind{
		name: name,
		read: func(n form.Node) Spec { return read(n) },
		decode: func(stored []byte) (Spec, error) {
			var spec T
			err := json.Unmarshal(stored, &spec)
			return spec, err
		},
	}
}

// Kinds returns the name of each kind of step.
func Kinds() []string {
	names := make([]string, len(kinds))
	for i, k := range kinds {
		names[i] = k.name
	}
	return names
}

// Definition is one item of a pipeline's steps.
type Definition struct {
	// Kind is the step's key in the configuration, such as window.
	Kind string
	Spec
}

// Read reads one item of a pipeline's steps, and reports whether it is of one known kind.
func Read(n form.Node) (Definition, bool) {
	names := Kinds()
	if !n.Is(yaml.MappingNode) || len(n.YAML.Content) == 0 {
		n.Fail("this is no step; write one such as window: {time: 1s}; the keys here are %s", strings.Join(names, ", "))
		return Definition{}, false
	}
	var definition Definition
	var found []string
	for _, e := range n.Entries() {
		switch i := slices.Index(names, e.Key); {
		case i >= 0:
			definition, found = Definition{e.Key, kinds[i].read(e.Node)}, append(found, e.Key)
		case len(found) > 0:
			e.Fail("a step has one key; indent %q further, under %s", e.Key, found[0])
		default:
			e.Fail("%s", form.UnknownKey(e.Key, names))
		}
	}
	if len(found) > 1 {
		n.Fail("one item holds %s; start each step with its own dash", form.JoinWords(found, "and"))
	}
	return definition, len(found) == 1
}

// MarshalJSON implements json.Marshaler.
func (d Definition) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]Spec{d.Kind: d.Spec})
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Definition) UnmarshalJSON(data []byte) error {
	var stored map[string]json.RawMessage
	err := json.Unmarshal(data, &stored)
	for _, k := range kinds {
		if spec, found := stored[k.name]; found {
			d.Kind = k.name
			d.Spec, err = k.decode(spec)
			return err
		}
	}
	return cmp.Or(err, errors.New("a step is of no known kind"))
}
