package suggest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"weir/message/ref"
)

var (
	identifierPattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	integerPattern    = regexp.MustCompile(`^(0|[1-9]\d{0,8})$`)
)

// eventConditions returns conditions that hold for a message that tells of an event, which
// must pass even if it repeats the one before.
func (f *family) eventConditions(states []*field) (conditions []string) {
	for _, c := range slices.Concat(f.key, states) {
		if !c.nameable || c.text == bare {
			continue
		}
		if c.event {
			idle := append([]string{`""`}, c.literals(func(v *valueCount) bool { return v.Text != "" && f.isIdle(v) })...)
			conditions = append(conditions, fmt.Sprintf(`(%s ?? "") not in [%s]`, operand(c), strings.Join(idle, ", ")))
		} else if presses := c.literals(isPress); len(presses) > 0 {
			conditions = append(conditions, fmt.Sprintf("%s in [%s]", operand(c), strings.Join(presses, ", ")))
		}
	}
	for _, c := range f.key {
		// Where the key names what a value is, some may be settings or amounts per interval.
		if needed := c.literals(namesNeededValues); len(needed) > 0 && f.has(func(value *field) bool { return value.generic }) {
			conditions = append(conditions, fmt.Sprintf("%s in [%s]", operand(c), strings.Join(needed, ", ")))
		}
	}
	// A button that nobody pressed during the capture may also send the usual readings.
	for _, name := range []string{"action", "event"} {
		if f.byName[name] == nil && f.byName[bare] == nil {
			conditions = append(conditions, "payload."+name+" != nil")
		}
	}
	return conditions
}

// isIdle reports whether a value of an event field says that nothing happened: by its
// word, or by being what the regular readings carry.
func (f *family) isIdle(v *valueCount) bool {
	text := strings.ToLower(v.Text)
	isRoutine := f.isRegular() && ratio(v.measured, f.messages) > 0.2 && !pressValues[text]
	return idleValues[text] || isRoutine
}

// isPress reports whether a value, in a field of any name, marks a press or a device that is pressed.
func isPress(v *valueCount) bool {
	return v.Kind == ref.Text && v.measured == 0 && (pressValues[strings.ToLower(v.Text)] || split(v.Text).have(eventTopicWords))
}

func namesNeededValues(v *valueCount) bool {
	m := meaningOf(split(v.Text), split(v.Text))
	return m.adds || m.setting
}

// literals spells some of the field's values for a condition.
func (f *field) literals(chosen func(*valueCount) bool) (literals []string) {
	for _, text := range slices.Sorted(maps.Keys(f.values)) {
		switch v := f.values[text]; {
		case !chosen(v) || !utf8.ValidString(text):
		case v.Kind == ref.Boolean || (v.Kind == ref.Numeric && integerPattern.MatchString(text)):
			literals = append(literals, text)
		default:
			literals = append(literals, strconv.Quote(text))
		}
	}
	return literals
}

// operand spells a field for a condition.
func operand(f *field) string {
	if f.text == bare {
		return bare
	}
	var text strings.Builder
	text.WriteString("payload")
	for _, part := range f.path {
		if identifierPattern.MatchString(part) || integerPattern.MatchString(part) {
			text.WriteString("." + part)
		} else {
			text.WriteString("[" + strconv.Quote(part) + "]")
		}
	}
	return text.String()
}
