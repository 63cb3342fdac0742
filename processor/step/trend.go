package step

import (
	"fmt"
	"math"
	"time"

	"go.yaml.in/yaml/v3"

	"weir/message"
	"weir/message/form"
	"weir/message/ref"
)

// trend keeps the readings that lines need to stay within each field's error.
type trend struct {
	Bounds  []bound       `json:"error"`
	MaxWait time.Duration `json:"max_wait"`
}

type bound struct {
	Field ref.Reference `json:"field"`
	Error float64       `json:"error"`
}

func readTrend(n form.Node) trend {
	m := n.Mapping("field", "error", "max_wait")
	m.Require("error", "0.5")
	fields := func() []ref.Reference {
		return form.ParsedEach(m.Require("field", "temperature").SomeItems(), ref.ParseField)
	}
	return trend{MaxWait: readMaxWait(m), Bounds: readBounds(m, "error", fields)}
}

// readBounds reads a key that has one number for all of fields, or else names a number for each field.
func readBounds(m form.Mapping, key string, fields func() []ref.Reference) (bounds []bound) {
	amounts := m.Get(key)
	if !amounts.Is(yaml.MappingNode) {
		amount := form.Parsed(amounts, parseBound)
		for _, field := range fields() {
			bounds = append(bounds, bound{field, amount})
		}
	} else if field := m.Get("field"); field.Present() {
		field.Fail("%s names the fields already; remove field, or give %[1]s one number", key)
	}
	for field, amount := range amounts.ByField() {
		bounds = append(bounds, bound{field, form.Parsed(amount, parseBound)})
	}
	return bounds
}

func parseBound(text string) (float64, error) {
	n, ok := ref.ParseNumber(text)
	if !ok || n.Float() <= 0 || n.Unit() != "" {
		return 0, fmt.Errorf("%q is not accepted; write a plain number above zero, such as 0.5", text)
	}
	return n.Float(), nil
}

func (s trend) Describe() string {
	return fmt.Sprintf("keeps as few messages as it can, such that straight lines between them are %s; none waits more than %s",
		s.within(1), form.FormatDuration(s.MaxWait))
}

func (s trend) Widened(scale float64) string { return "lines " + s.within(scale) }

func (s *trend) within(scale float64) string {
	bounds := make([]string, len(s.Bounds))
	for i, b := range s.Bounds {
		bounds[i] = fmt.Sprintf("%s of every %s", formatScaled(b.Error*scale), b.Field)
	}
	return "within " + form.JoinWords(bounds, "and")
}

func (s trend) Traits() Traits {
	fields := make([]ref.Reference, len(s.Bounds))
	for i, b := range s.Bounds {
		fields[i] = b.Field
	}
	return lineTraits(fields...)
}

func (s trend) Start() Step { return startLines(&s, s.MaxWait, len(s.Bounds), len(s.Bounds)) }

// read leaves a field that holds no number at zero, where any line fits it.
func (s *trend) read(t Turn, m message.Message, point []float64) (shape ref.Digest, found bool) {
	for i := range s.Bounds {
		value := t.Fields().Value(&s.Bounds[i].Field, &m)
		number, isNumber := value.Number()
		point[i] = number.Float()
		if isNumber {
			shape = shape.Then(numberDigest(number))
		} else {
			shape = shape.Then(value.Digest())
		}
		found = found || value.Kind != ref.Absent
	}
	return shape, found
}

func (s *trend) measure(from, to []float64, scale float64, axes []axis) bool {
	for i := range s.Bounds {
		slack := s.Bounds[i].Error * scale
		// Where the values dwarf the bound, what floats round away comes off it.
		if rounding := (math.Abs(from[i]) + math.Abs(to[i])) * 0x1p-50; rounding > slack*1e-10 {
			slack -= rounding
		}
		if slack <= 0 {
			return false
		}
		axes[i] = axis{to[i] - from[i], slack}
	}
	return true
}
