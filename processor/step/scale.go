package step

import (
	"math"
	"strconv"
	"time"
)

// Scalable is a Spec whose tolerances a budget may widen.
type Scalable interface {
	// Widened says what they are under a scale, or returns "" if the step as configured has none.
	Widened(scale float64) string
}

// stretch returns a duration under a scale.
func stretch(d time.Duration, scale float64) time.Duration {
	const longest = math.MaxInt64 / 4 // which leaves room to add it to a time
	if scale == 1 {
		return d
	}
	return time.Duration(min(math.Round(float64(d)*scale), longest))
}

// formatScaled sheds the noise of a multiplication.
func formatScaled(value float64) string { return strconv.FormatFloat(value, 'g', 12, 64) }
