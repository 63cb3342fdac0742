package cost

import "math"

// Reading is one value of a series.
type Reading struct {
	// At is the reading's own time, in Unix nanoseconds.
	At int64
	// Value is the latitude on a route, which alone has a Longitude.
	Value, Longitude float64
	Kept             bool
}

// Figures say how well the survivors stand for the readings.
type Figures struct {
	Readings, Kept int
	// Compared is Readings, less those of groups with no survivor to compare them with.
	Compared int
	// Held is the error for a consumer that holds the last survivor, and Lines for
	// one that draws lines between survivors.
	Held, Lines Error
}

// Error sums up how far readings are from what a consumer takes them to be.
type Error struct {
	Max, RMS float64
	// Worst is the reading that Max belongs to, as an index of what its series unpacks to.
	Worst int
}

// include adds a series' figures to a field's.
func (f *Figures) include(other Figures) {
	f.Readings, f.Kept, f.Compared = f.Readings+other.Readings, f.Kept+other.Kept, f.Compared+other.Compared
	if other.Compared > 0 {
		share := float64(other.Compared) / float64(f.Compared)
		f.Held.include(other.Held, share)
		f.Lines.include(other.Lines, share)
	}
}

// include takes the other's share of all readings.
func (e *Error) include(other Error, share float64) {
	if other.Max > e.Max {
		e.Max, e.Worst = other.Max, other.Worst
	}
	e.RMS = min(e.Max, math.Hypot(e.RMS*math.Sqrt(1-share), other.RMS*math.Sqrt(share)))
}

// distance says how far r is from the point at share of the way between two readings.
type distance func(r, from, to *Reading, share float64) float64

// measure takes readings in order of time. Among equal times their order counts, so
// a reading is never compared with a survivor that came after it as if it were held.
func measure(readings []Reading, apart distance) Figures {
	const roundoff = 1e-15
	f := Figures{Readings: len(readings)}
	var held, lines tally
	compare := func(start, end int, from, to *Reading) {
		for i := start; i < end; i++ {
			r, share := &readings[i], 0.0
			if to.At > from.At {
				share = float64(r.At-from.At) / float64(to.At-from.At)
			}
			held.add(i, apart(r, from, from, 0))
			// What the arithmetic of a line gets wrong is no error of the thinning.
			if size := apart(r, from, to, share); size > roundoff*max(math.Abs(from.Value), math.Abs(to.Value)) {
				lines.add(i, size)
			}
		}
	}
	last := -1
	for i := range readings {
		if next := &readings[i]; next.Kept {
			if last < 0 {
				compare(0, i, next, next)
			} else {
				compare(last+1, i, &readings[last], next)
			}
			last = i
			f.Kept++
		}
	}
	if last >= 0 {
		compare(last+1, len(readings), &readings[last], &readings[last])
		f.Compared, f.Held, f.Lines = len(readings), held.over(len(readings)), lines.over(len(readings))
	}
	return f
}

// tally becomes an Error. It stays finite for the largest numbers.
type tally struct {
	max, norm float64
	worst     int
}

func (t *tally) add(index int, size float64) {
	size = min(size, math.MaxFloat64)
	if size > t.max {
		t.max, t.worst = size, index
	}
	t.norm = math.Hypot(t.norm, size)
}

func (t *tally) over(readings int) Error {
	return Error{Max: t.max, RMS: min(t.max, t.norm/math.Sqrt(float64(readings))), Worst: t.worst}
}

// alongScale halves first, so that the largest numbers give no NaN.
func alongScale(r, from, to *Reading, share float64) float64 {
	return 2 * math.Abs(r.Value/2-(from.Value/2+(to.Value/2-from.Value/2)*share))
}

// aroundGlobe is alongScale for a longitude, which may cross the date line.
func aroundGlobe(r, from, to *Reading, share float64) float64 {
	return math.Abs(degreesEast(r.Value, from.Value, to.Value, share))
}

// overGround is the great-circle distance in metres.
func overGround(r, from, to *Reading, share float64) float64 {
	const earthRadius, radians = 6371008.8, math.Pi / 180
	latitude := from.Value + (to.Value-from.Value)*share
	north := math.Sin((r.Value - latitude) * radians / 2)
	east := math.Sin(degreesEast(r.Longitude, from.Longitude, to.Longitude, share) * radians / 2)
	haversine := north*north + math.Cos(r.Value*radians)*math.Cos(latitude*radians)*east*east
	return 2 * earthRadius * math.Asin(math.Sqrt(min(haversine, 1)))
}

// degreesEast says how far longitude is from the point at share of the short way between two others.
func degreesEast(longitude, from, to, share float64) float64 {
	return math.Remainder(longitude-from-math.Remainder(to-from, 360)*share, 360)
}
