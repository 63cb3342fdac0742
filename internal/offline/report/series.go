package report

import (
	"cmp"
	"slices"

	"weir/message/clock"
)

// maxColumns bounds a series: about one column to a pixel.
const maxColumns = 1024

type point struct {
	at    clock.Steady
	value float64
}

// column keeps the extremes of a stretch of time, so that no peak is lost from the chart.
type column struct{ low, high point }

func (c *column) include(other column) {
	if other.low.value < c.low.value {
		c.low = other.low
	}
	if other.high.value >= c.high.value {
		c.high = other.high
	}
}

// series is any number of points in bounded memory. When it is full, its columns double in width.
type series struct {
	columns []column // in order of time, and none empty
	// scale is log2 of a column's width in nanoseconds.
	scale uint
}

func (s *series) place(c column) clock.Steady { return c.low.at >> s.scale }

func (s *series) add(p point) {
	c := column{p, p}
	i, found := len(s.columns), false
	if i > 0 && s.place(s.columns[i-1]) >= s.place(c) {
		i, found = slices.BinarySearchFunc(s.columns, s.place(c), func(c column, place clock.Steady) int { return cmp.Compare(s.place(c), place) })
	}
	if found {
		s.columns[i].include(c)
		return
	}
	s.columns = slices.Insert(s.columns, i, c)
	for len(s.columns) > maxColumns {
		s.widen()
	}
}

func (s *series) widen() {
	s.scale++
	merged := s.columns[:1]
	for _, c := range s.columns[1:] {
		if last := &merged[len(merged)-1]; s.place(*last) == s.place(c) {
			last.include(c)
		} else {
			merged = append(merged, c)
		}
	}
	s.columns = merged
}

// points returns each column's extremes, in order of time.
func (s *series) points() []point {
	var points []point
	for _, c := range s.columns {
		first, second := c.low, c.high
		if second.at < first.at {
			first, second = second, first
		}
		if points = append(points, first); second != first {
			points = append(points, second)
		}
	}
	return points
}
