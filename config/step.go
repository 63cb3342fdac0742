package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"weir/message/form"
)

// Step holds exactly one kind of step.
type Step struct {
	Window   *Window   `json:"window,omitempty"`
	Throttle *Throttle `json:"throttle,omitempty"`
	Debounce *Debounce `json:"debounce,omitempty"`
	Deadband *Deadband `json:"deadband,omitempty"`
	Gate     *Gate     `json:"gate,omitempty"`
	Hours    *Hours    `json:"hours,omitempty"`
	Delay    *Delay    `json:"delay,omitempty"`
	Repeat   *Repeat   `json:"repeat,omitempty"`
	Await    *Await    `json:"await,omitempty"`
}

var stepKinds = []stepKind{
	kind("window", readWindow, func(s *Step) **Window { return &s.Window }),
	kind("throttle", readThrottle, func(s *Step) **Throttle { return &s.Throttle }),
	kind("debounce", readDebounce, func(s *Step) **Debounce { return &s.Debounce }),
	kind("deadband", readDeadband, func(s *Step) **Deadband { return &s.Deadband }),
	kind("gate", readGate, func(s *Step) **Gate { return &s.Gate }),
	kind("hours", readHours, func(s *Step) **Hours { return &s.Hours }),
	kind("delay", readDelay, func(s *Step) **Delay { return &s.Delay }),
	kind("repeat", readRepeat, func(s *Step) **Repeat { return &s.Repeat }),
	kind("await", readAwait, func(s *Step) **Await { return &s.Await }),
}

// describer says in plain words what a step does.
type describer interface{ describe() string }

type stepKind struct {
	name string
	read func(form.Node) Step
	in   func(Step) (spec describer, isThisKind bool)
}

func kind[T describer](name string, read func(form.Node) T, field func(*Step) **T) stepKind {
	return stepKind{
		name: name,
		read: func(n form.Node) (step Step) {
			*field(&step) = new(read(n))
			return step
		},
		in: func(step Step) (describer, bool) {
			if spec := *field(&step); spec != nil {
				return *spec, true
			}
			return nil, false
		},
	}
}

// Kind returns the step's key in the configuration, such as window.
func (s Step) Kind() string {
	name, _ := s.spec()
	return name
}

func (s Step) spec() (string, describer) {
	for _, k := range stepKinds {
		if spec, ok := k.in(s); ok {
			return k.name, spec
		}
	}
	return "", nil
}

// thins reports whether a message can be discarded in favour of another in its group.
func (s Step) thins() bool {
	return s.Window != nil || s.Debounce != nil || s.Deadband != nil || (s.Throttle != nil && s.Throttle.Mode != Queue)
}

// dependsOnGroup reports whether a message's fate depends on the others in its group.
func (s Step) dependsOnGroup() bool { return s.thins() || s.Throttle != nil || s.Await != nil }

func readStep(n form.Node) (Step, bool) {
	names := make([]string, len(stepKinds))
	for i, k := range stepKinds {
		names[i] = k.name
	}
	if !n.Is(yaml.MappingNode) || len(n.YAML.Content) == 0 {
		n.Fail("this is no step; write one such as window: {time: 1s}; the keys here are %s", strings.Join(names, ", "))
		return Step{}, false
	}
	var step Step
	var found []string
	for _, e := range n.Entries() {
		switch i := slices.Index(names, e.Key); {
		case i >= 0:
			step, found = stepKinds[i].read(e.Node), append(found, e.Key)
		case len(found) > 0:
			e.Fail("a step has one key; indent %q further, under %s", e.Key, found[0])
		default:
			e.Fail("%s", form.UnknownKey(e.Key, names))
		}
	}
	if len(found) > 1 {
		n.Fail("one item holds %s; start each step with its own dash", form.JoinWords(found, "and"))
	}
	return step, len(found) == 1
}
