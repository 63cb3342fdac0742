package step

import (
	"fmt"
	"math"
	"time"

	"weir/message"
	"weir/message/form"
	"weir/message/ref"
)

// track keeps the fixes that lines need to stay within Metres of all the others.
// Along a line, latitude and longitude each change at an even pace.
type track struct {
	Lat     ref.Reference `json:"lat"`
	Lon     ref.Reference `json:"lon"`
	Metres  float64       `json:"metres"`
	MaxWait time.Duration `json:"max_wait"`
}

func readTrack(n form.Node) track {
	m := n.Mapping("lat", "lon", "metres", "max_wait")
	s := track{MaxWait: readMaxWait(m)}
	s.Lat, s.Lon, s.Metres = readPosition(m)
	return s
}

func readPosition(m form.Mapping) (lat, lon ref.Reference, metres float64) {
	lat, lon = form.Parsed(m.Require("lat", "lat"), ref.ParseField), form.Parsed(m.Require("lon", "lon"), ref.ParseField)
	if lon.String() != "" && lon.Same(&lat) {
		m.Get("lon").Fail("lat names this field too; write the field that holds the longitude")
	}
	return lat, lon, form.Parsed(m.Require("metres", "20"), parseBound)
}

func (s track) Describe() string {
	return fmt.Sprintf("keeps as few messages as it can, such that straight lines between them are within %v m of every position in %s and %s; "+
		"none waits more than %s", s.Metres, s.Lat, s.Lon, form.FormatDuration(s.MaxWait))
}

func (s track) Widened(scale float64) string {
	return "lines within " + formatScaled(s.Metres*scale) + " m"
}

func (s track) Traits() Traits {
	traits := lineTraits(s.Lat, s.Lon)
	traits.Route = true
	return traits
}

// A point is a latitude, a longitude, and the most metres that a degree of longitude has nearby.
const (
	latitude = iota
	longitude
	width
	fixSize
)

const (
	// metresPerDegree is for the Earth's flattest part, so no distance comes out too short.
	metresPerDegree = 6_399_594 * math.Pi / 180
	// polarLatitude is where maps stop agreeing on what a straight line is.
	polarLatitude = 85
	// directions is how many axes stand in for a circle around each fix, as a polygon inside it.
	directions = 8
)

var (
	inradius = math.Cos(math.Pi / (2 * directions))
	compass  = func() (compass [directions]struct{ east, north float64 }) {
		for i := range compass {
			compass[i].east, compass[i].north = math.Sincos(math.Pi * float64(i) / directions)
		}
		return compass
	}()
)

func (s track) Start() Step { return startLines(&s, s.MaxWait, fixSize, directions) }

// read leaves what is no position at zero, where any line fits it.
func (s *track) read(t Turn, m message.Message, point []float64) (shape ref.Digest, found bool) {
	latValue, lonValue := t.Fields().Value(&s.Lat, &m), t.Fields().Value(&s.Lon, &m)
	lat, hasLat := latValue.Number()
	lon, hasLon := lonValue.Number()
	if !hasLat || !hasLon || math.Abs(lat.Float()) > 90 || math.Abs(lon.Float()) > 180 {
		point[latitude], point[longitude], point[width] = 0, 0, metresPerDegree
		return latValue.Digest().Then(lonValue.Digest()), latValue.Kind != ref.Absent || lonValue.Kind != ref.Absent
	}
	nearestEquator := max(0, math.Abs(lat.Float())-2*s.Metres*t.Scale()/metresPerDegree)
	point[latitude], point[longitude], point[width] = lat.Float(), lon.Float(), metresPerDegree*math.Cos(nearestEquator*math.Pi/180)
	return numberDigest(lat).Then(numberDigest(lon)), true
}

func (s *track) measure(from, to []float64, scale float64, axes []axis) bool {
	turn := to[longitude] - from[longitude]
	if math.Abs(turn) > 180 {
		turn -= math.Copysign(360, turn) // the short way, across the date line
	}
	if math.Abs(turn) > 90 || max(math.Abs(from[latitude]), math.Abs(to[latitude])) > polarLatitude {
		return false
	}
	// All is measured on from's map, which makes distances nearer the equator look too short.
	north, east := (to[latitude]-from[latitude])*metresPerDegree, turn*from[width]
	slack := s.Metres * scale * inradius * min(1, from[width]/to[width])
	for i, direction := range compass {
		axes[i] = axis{north*direction.north + east*direction.east, slack}
	}
	return true
}
