package cost

import (
	"math"
	"slices"
)

// Outage is a time in which a field had no number, in Unix nanoseconds. It starts with a blank: a
// message that has something else in the number's place, such as unavailable or null. An object
// that only lacks the field is no blank, since many devices send just what has changed.
type Outage struct{ Start, End int64 }

// recordBlank marks the latest message as a blank in the series, unless it had a number there.
func (s *Series) recordBlank() {
	if s.field.Route {
		s.add(math.NaN(), math.NaN())
	} else {
		s.add(math.NaN())
	}
}

func isBlank(r Reading) bool { return math.IsNaN(r.Value) }

func withoutBlanks(readings []Reading) []Reading { return slices.DeleteFunc(readings, isBlank) }

// Outages returns those of the input, and those that a consumer of the survivors sees, in order of time.
func (s *Series) Outages() (input, output []Outage) {
	if s.count == s.Readings {
		return nil, nil
	}
	all := s.unpackWithBlanks(s.Group.moments(nil), nil)
	return outagesAmong(all, func(Reading) bool { return true }), outagesAmong(all, func(r Reading) bool { return r.Kept })
}

// outagesAmong ends each outage at the next number that counts, or else with the series.
func outagesAmong(all []Reading, counts func(Reading) bool) (outages []Outage) {
	out := false
	for _, r := range all {
		if out {
			outages[len(outages)-1].End = r.At
		}
		if !counts(r) {
			continue
		}
		if isBlank(r) && !out {
			outages = append(outages, Outage{r.At, r.At})
		}
		out = isBlank(r)
	}
	return outages
}
