package report

import (
	"slices"

	"weir/internal/offline/cost"
	"weir/message/ref"
	"weir/processor"
	"weir/processor/step"
)

// attention says how a pipeline's steps treat a field. The page opens on a field with the most.
type attention int

const (
	ignored attention = iota - 1
	unnamed
	named
)

func attentionTo(field *cost.Field, spec *processor.Spec) attention {
	if field.Route {
		return named
	}
	reference, err := ref.Parse(field.Name)
	if err != nil {
		return unnamed
	}
	holdsField := func(outer ref.Reference) bool { return len(outer.Path()) > 0 && outer.Holds(&reference) }
	result := unnamed
	for traits := range spec.Traits() {
		if slices.ContainsFunc(traits.Ignored, holdsField) {
			return ignored
		}
		if slices.ContainsFunc(traits.Needs, func(need step.Need) bool { return slices.ContainsFunc(need.Fields, holdsField) }) {
			result = named
		}
	}
	return result
}
