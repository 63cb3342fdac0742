package suggest

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"weir/message"
	"weir/message/clock"
	"weir/message/ref"
)

const (
	// maxValues is how many of a field's first values are counted.
	maxValues = 64
	// maxUnits is how many units a number may come in. With more, it is a code such as 12ab.
	maxUnits = 4
	// minNumbers is the fewest readings that tell anything of their noise.
	minNumbers = 10
)

var (
	// timePattern finds a time of day or a date, in the many forms that cannot be read as a time.
	timePattern     = regexp.MustCompile(`\d:\d\d(:\d\d|$| [AP]M)|\b(19|20)\d\d[-/.]\d\d?[-/.]\d|\d[-/., ](\d\d?|[A-Za-z]{3,9})?[-/. ](19|20)\d\d\b|^\d\d?/\d\d?/\d\d$`)
	wordlessPattern = regexp.MustCompile(`^[\d :.,/TZ+-]+[A-Z]{0,4}$`)
)

// field is what one field of a family holds.
type field struct {
	*name
	index     int
	reference ref.Reference
	// nameable says that a configuration can refer to the field.
	nameable bool
	// showsTime says that the first value shows a time of day or a date.
	showsTime bool
	// timeless says that some value is no time, and nested that some is an object or an array.
	timeless, nested bool

	// present counts values other than null.
	present, numbers int
	fractional       bool
	lowest, highest  float64
	units            []string
	values           map[string]*valueCount

	history
}

type valueCount struct {
	ref.Value
	// measured counts the messages that also held a measurement.
	messages, measured int
}

func newField(n *name, index int, m *message.Message, first ref.Value) *field {
	f := &field{name: n, index: index, lowest: math.Inf(1), highest: math.Inf(-1), values: map[string]*valueCount{}}
	f.showsTime = first.Kind == ref.Text && timePattern.MatchString(first.Text) && (n.clock || wordlessPattern.MatchString(first.Text))
	const maxLength = 200
	var err error
	f.reference, err = ref.Parse(n.text)
	if err == nil && len(n.text) <= maxLength && utf8.ValidString(n.text) {
		text, fault := f.reference.Text(m)
		f.nameable = (text == first.Text || (fault.Failed() && first.Kind == ref.Nothing)) &&
			!slices.Contains(n.path, "*") && !strings.ContainsAny(n.text, "{}") && strings.TrimSpace(n.text) == n.text
	}
	return f
}

func (f *field) count(value ref.Value, measured bool) {
	if value.Kind == ref.Nothing {
		return
	}
	f.present++
	if !f.timeless {
		_, isTime := clock.ParseTime(value.Text, time.UTC, 0)
		f.timeless = !isTime
	}
	if number, ok := value.Number(); ok {
		x := number.Float()
		f.numbers++
		f.fractional = f.fractional || x != math.Trunc(x)
		f.lowest, f.highest = min(f.lowest, x), max(f.highest, x)
		if len(f.units) <= maxUnits && !slices.Contains(f.units, number.Unit()) {
			f.units = append(f.units, number.Unit())
		}
	}
	seen := f.values[value.Text]
	if seen == nil {
		const maxLength = 200
		if len(f.values) == maxValues || len(value.Text) > maxLength {
			return
		}
		seen = &valueCount{Value: value}
		f.values[value.Text] = seen
	}
	seen.messages++
	if measured {
		seen.measured++
	}
}

// isAmount reports whether the field's numbers can be near one another, as codes and
// switches cannot.
func (f *field) isAmount() bool {
	const fewCodes, flickering = 16, 0.25
	switch {
	case f.numbers < minNumbers || len(f.units) > maxUnits || f.lowest == f.highest || f.words.endIn(codeWords):
		return false
	case f.fractional:
		return true
	case f.label || f.device || f.words.have(faultWords) || f.isSwitch() || (f.lowest == 0 && len(f.values) == 2 && !f.quantity):
		return false
	case f.state || (f.event && !f.words.are(feedWords)):
		return len(f.values) > fewCodes && !f.event
	}
	return !f.hasFewLevels() || (f.changing() >= flickering && !f.generic)
}

func (f *field) isSwitch() bool { return f.lowest == 0 && f.highest == 1 && !f.fractional }

// hasFewLevels tells numbers such as 0, 1 and 2, or 0 and 255, whose name is no quantity's.
func (f *field) hasFewLevels() bool {
	const few, small = 4, 10
	return !f.quantity && !f.fractional && len(f.values) <= few && (f.lowest == 0 || (f.lowest > 0 && f.highest <= small))
}

// isUnique reports whether no value comes again.
func (f *field) isUnique() bool {
	messages := 0
	for _, v := range f.values {
		messages += v.messages
	}
	return len(f.values) == maxValues && messages < maxValues*5/4 // a few may be delivered twice
}

// isEven reports whether all values are known, and each comes about as often as the others.
func (f *field) isEven() bool {
	fewest, most := f.present, 0
	for _, v := range f.values {
		fewest, most = min(fewest, v.messages), max(most, v.messages)
	}
	return len(f.values) < maxValues && most <= 2*fewest
}

func (f *field) allValues(are func(text string) bool) bool {
	for text := range f.values {
		if !are(text) {
			return false
		}
	}
	return true
}

// share returns the part of the field's distinct values that are in one of the vocabularies.
func (f *field) share(vocabularies ...vocabulary) float64 {
	known := 0
	for text := range f.values {
		text = strings.ToLower(strings.TrimSpace(text))
		if slices.ContainsFunc(vocabularies, func(v vocabulary) bool { return v[text] }) {
			known++
		}
	}
	return ratio(known, len(f.values))
}

// looksLikeState reports whether the field's name or values say that it tells how
// something is, so that a repeat of it is no news.
func (f *field) looksLikeState() bool {
	if len(f.values) == 1 {
		return f.share(restingValues) == 1
	}
	return f.state || f.setting || f.share(restingValues, activeValues) > 0.6
}

// ratio returns 0 for nothing out of nothing.
func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
