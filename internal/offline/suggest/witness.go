package suggest

import (
	"math"

	"weir/message"
)

// witness is a field whose course in a sample shows whether devices are mixed in a group.
type witness struct {
	field   *field
	isState bool
	// values has NaN for a message without one. A state's values are numbered.
	values []float64
}

// witnesses returns a few of the amounts, and of the states.
func (f *family) witnesses(messages []message.Message) (witnesses []witness) {
	const few = 8
	amounts := f.where(func(c *field) bool { return c.nameable && c.isAmount() && c.measures() })
	for _, c := range amounts[:min(len(amounts), few)] {
		witnesses = append(witnesses, newWitness(c, false, messages))
	}
	states := f.where(func(c *field) bool { return c.nameable && !c.isAmount() && len(c.values) > 1 && c.looksLikeState() })
	for _, c := range states[:min(len(states), few)] {
		witnesses = append(witnesses, newWitness(c, true, messages))
	}
	return witnesses
}

func newWitness(c *field, isState bool, messages []message.Message) witness {
	w := witness{c, isState, make([]float64, len(messages))}
	numbers := map[string]int{}
	for i := range messages {
		w.values[i] = math.NaN()
		if text, fault := c.reference.Text(&messages[i]); isState && !fault.Failed() {
			if numbers[text] == 0 {
				numbers[text] = len(numbers) + 1
			}
			w.values[i] = float64(numbers[text])
		} else if number, fault := c.reference.Number(&messages[i]); !fault.Failed() {
			w.values[i] = number.Float()
		}
	}
	return w
}

// roughness returns the mean step between the values of a group.
func (w *witness) roughness(groups []string) float64 {
	latest := map[string]float64{}
	sum, steps := 0.0, 0
	for i, x := range w.values {
		if math.IsNaN(x) {
			continue
		}
		if previous, seen := latest[groups[i]]; seen {
			sum, steps = sum+math.Abs(x-previous), steps+1
		}
		latest[groups[i]] = x
	}
	return sum / float64(steps)
}
