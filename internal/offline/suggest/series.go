package suggest

import "math"

// stride is the number of readings over which a series' drift is measured.
const stride = 10

// series is one number of one device.
type series struct {
	// origin is the first reading. Samples count from it, so that float32 is exact enough.
	origin   float64
	recent   [stride + 1]float64
	readings int
	// changes counts the readings that differ from the one before. Of those, falls are less,
	// flickers differ by about the quantum, and restless ones follow another change.
	changes, falls, flickers, restless int
	// quantum is the smallest change.
	quantum          float64
	zero, one, other bool

	capacity int
	samples  reservoir[sample]
}

// sample describes a reading that has neighbours on both sides.
type sample struct {
	value, before, after float32
	// drift is how far the series has come in up to stride readings.
	drift float32
}

// back returns the reading that came age readings before the latest.
func (s *series) back(age int) float64 { return s.recent[(s.readings-1-age)%len(s.recent)] }

// add takes a reading, and returns by how much it exceeds the one before.
func (s *series) add(x float64) (step float64) {
	s.recent[s.readings%len(s.recent)] = x
	s.readings++
	s.zero, s.one, s.other = s.zero || x == 0, s.one || x == 1, s.other || (x != 0 && x != 1)
	if s.readings == 1 {
		s.origin = x
		return 0
	}
	middle := s.back(1)
	step = x - middle
	if step != 0 {
		s.addChange(step)
	}
	if s.readings > 2 {
		next := sample{
			value: float32(middle - s.origin), before: float32(middle - s.back(2)), after: float32(step),
			drift: float32(math.Abs(x - s.back(min(stride, s.readings-1)))),
		}
		if next.isRestless() {
			s.restless++
		}
		s.samples.add(next, s.capacity)
	}
	return step
}

func (s *series) addChange(step float64) {
	size := math.Abs(step)
	if s.changes == 0 || size < s.quantum {
		s.quantum = size
	}
	s.changes++
	if step < 0 {
		s.falls++
	}
	if size <= 1.5*s.quantum && isLastDigit(size, s.back(0)) {
		s.flickers++
	}
}

// isLastDigit reports whether a step is as small, at that level, as one in a sensor's last digit.
func isLastDigit(step, level float64) bool { return step <= max(1, math.Abs(level)/50) }

func (s sample) isRestless() bool { return s.before != 0 && s.after != 0 }

func (s *series) isSwitch() bool { return s.zero && s.one && !s.other }

// isSet reports whether the number moves as one that somebody sets: it jumps, and then stays. A sensor's last digit
// flickers instead. One that is known to be a sensor's may only be repeated a few times, and so must stay for longer.
func (s *series) isSet(m meaning) bool {
	restless := ratio(s.restless, s.changes)
	switch {
	case s.changes == 0 || m.counter:
		return false
	case restless < 0.05 && ratio(s.changes, s.readings) < 0.15 && !m.stoppable:
		return true
	}
	return !m.sensed() && restless < 0.3 && ratio(s.flickers, s.changes) < 0.6
}

// behaviour sums up a series, in its own unit.
type behaviour struct {
	// noise is four standard deviations.
	noise float64
	// span leaves out the highest and the lowest percent.
	span         float64
	level, drift float64
}

func (s *series) behaviour() behaviour {
	// Of a series that either rests or is noisy, as a plug that is switched off, the noisy part counts.
	burstsOnly := ratio(s.restless, s.changes) >= 0.75
	var values, levels, residuals, drifts []float64
	for _, x := range s.samples.items {
		values = append(values, float64(x.value))
		if x.isRestless() || !burstsOnly {
			levels = append(levels, math.Abs(s.origin+float64(x.value)))
			residuals = append(residuals, math.Abs(float64(x.before)-float64(x.after))/2)
			drifts = append(drifts, float64(x.drift))
		}
	}
	// The median distance from the line through the neighbours is this many standard deviations.
	deviations := math.Sqrt(1.5) / 1.4826
	return behaviour{
		noise: 4 * median(residuals) / deviations,
		span:  quantile(values, 0.99) - quantile(values, 0.01),
		level: median(levels), drift: median(drifts),
	}
}
