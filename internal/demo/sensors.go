package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// tick is the time between two readings of a sensor.
const tick = 50 * time.Millisecond

// sensor is a simulated device. Its name is that of its pipeline and the last level of its topics.
type sensor struct {
	name, field string
	// rule says what the sensor's pipeline does.
	rule      string
	low, high float64
	// read returns the value at a tick, and whether the sensor reports it.
	read func(ticks int) (value float64, reports bool)
}

func (s *sensor) payload(value float64, at time.Time) string {
	return fmt.Sprintf(`{"ts":%d,%q:%v}`, at.UnixMilli(), s.field, math.Round(10*value)/10)
}

var sensors = []sensor{
	{
		name: "boiler", field: "temperature", low: 52, high: 88,
		rule: "the last reading of each second, and crossing 80 at once",
		read: func(ticks int) (float64, bool) {
			if phase := ticks % 200; phase >= 108 && phase < 114 {
				return 86 + rand.Float64(), true // a spike that falls between two windows' closes
			}
			return 64 + 8*math.Sin(float64(ticks)/25) + rand.NormFloat64(), true
		},
	},
	{
		name: "meter", field: "power", low: 0, high: 2200,
		rule: "only a change of 100 W or more",
		read: func(ticks int) (float64, bool) {
			loads := []float64{180, 2050, 900, 180, 1400}
			return loads[ticks/45%len(loads)] + 60*rand.Float64(), true
		},
	},
	{
		name: "tank", field: "level", low: 15, high: 95,
		rule: "the corners of a trend that stays within 2 of every reading",
		read: func(ticks int) (float64, bool) {
			phase := float64(ticks % 130)
			return max(20, min(20+2*phase, 90, 90-1.4*(phase-60))) + rand.Float64(), true
		},
	},
	{
		name: "door", field: "open", low: 0, high: 1,
		rule: "where a bouncing contact comes to rest",
		read: func(ticks int) (float64, bool) {
			const period, bounces = 60, 9
			return float64((ticks/period + ticks + 1) % 2), ticks%period < bounces
		},
	},
}
