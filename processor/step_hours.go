package processor

import (
	"time"

	"weir/config"
)

type hours struct {
	untimed
	*config.Hours
	zone *time.Location
}

func newHours(spec *config.Hours) (step, error) {
	zone, err := time.LoadLocation(spec.Zone)
	return hours{Hours: spec, zone: zone}, err
}

func (h hours) take(c cursor, m item) {
	local := c.now().Wall().In(h.zone)
	hour, minute, _ := local.Clock()
	minute += 60 * hour
	within := minute >= h.Start && minute <= h.End
	if h.End < h.Start {
		within = minute >= h.Start || minute <= h.End
	}
	switch {
	case h.Days&(1<<local.Weekday()) == 0:
		c.block(m, "not one of the days")
	case !within:
		c.block(m, "outside the hours")
	default:
		c.pass(m)
	}
}
