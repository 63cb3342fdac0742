package suggest

import (
	"fmt"
	"math"
	"slices"
)

// A tolerance that covers a running machine's noise can also cover its stop. So a number that
// can stop gets a few alarms: at zero, and at low levels that its noise does not reach. One of
// them lies between running and idle, even where the capture shows no stop.

// A level is a power of two. Level 0 lies between zero and all else.
const levels, levelOfOne = 48, 16

// bounces counts, for each level, the readings that were on its one side while both of
// their neighbours were on the other.
type bounces [levels]int

// levelsBelow returns how many levels a number is at or above.
func levelsBelow(x float64) int {
	if x == 0 {
		return 0
	}
	_, exponent := math.Frexp(x)
	return min(max(exponent+levelOfOne, 1), levels)
}

func (b *bounces) add(before, reading, after float64) {
	left, middle, right := levelsBelow(before), levelsBelow(reading), levelsBelow(after)
	for level := middle; level < min(left, right); level++ {
		b[level]++
	}
	for level := max(left, right); level < middle; level++ {
		b[level]++
	}
}

// stops returns conditions for urgent.crosses, the most useful first.
func (t *tolerance) stops() (alarms []string) {
	const maxLevels, spacing, maxBouncing = 3, 2, 0.005
	isQuiet := func(level int) bool { return t.bounces[level] <= 1+int(maxBouncing*float64(t.numbers)) }
	comesNearZero := t.lowest >= 0 && t.lowest < 2*t.held
	if t.stoppable || (comesNearZero && !t.isCounter() && !t.isPosition()) {
		for level := levelsBelow(max(t.held, min(2*t.held, t.level))) - 1; level > 0 && len(alarms) < maxLevels; level-- {
			if !isQuiet(level) {
				continue
			}
			alarms = append(alarms, t.below(math.Ldexp(1, level-levelOfOne)))
			level -= spacing - 1
		}
	}
	// One device may use as a switch the field in which others report amounts.
	if (len(alarms) > 0 && isQuiet(0)) || (len(alarms) == 0 && t.stoppable) || slices.ContainsFunc(t.series, (*series).isSwitch) {
		alarms = slices.Insert(alarms, min(1, len(alarms)), operand(t.field)+" == 0")
	}
	return alarms
}

func (f *field) below(limit float64) string {
	if f.lowest < 0 {
		return fmt.Sprintf("%[1]s < %[2]s && %[1]s > -%[2]s", operand(f), decimal(limit))
	}
	return operand(f) + " < " + decimal(limit)
}
