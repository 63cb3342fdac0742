// Package cost measures what thinning costs: how far each reading is from what a
// consumer of the survivors takes it to be.
//
// A survivor may be chosen long after the readings around it, and a device's own
// times may come in any order. So a Meter keeps every reading, packed into a few
// bytes, and measures at the end.
package cost

import (
	"math"
	"slices"
	"strings"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/ref"
	"weir/processor"
)

// A pipeline's groups and fields are measured up to these counts, in order of appearance.
const (
	MaxGroups = 100_000
	MaxFields = 100
)

// Meter collects the readings of a replay.
type Meter map[string]*Pipeline

// Pipeline is what one pipeline's thinning costs.
type Pipeline struct {
	// Fields holds those that had a number.
	Fields []*Field
	// LongestGap is the longest time for which a group had no survivor.
	LongestGap time.Duration
	// WorstDelay is the longest time for which the steps held a survivor.
	WorstDelay time.Duration
	// Messages counts those that reached the steps.
	Messages int
	// Glitches are what drop and despike have blocked. The figures leave them out.
	Glitches, Alarms Marks
	// Missing names the fields that were asked for and had no number. Numbers then
	// names those that had one.
	Missing, Numbers []string
	// TooManyGroups and TooManyFields say that some were not measured.
	TooManyGroups, TooManyFields bool

	// screens is as in the Spec, and screening has when each message came that those steps have yet to judge.
	screens   int
	screening map[uint64]clock.Instant
	on        map[alarmKey]*Mark

	wanted []wantedField
	// timeField is left out of an object that is measured as a whole.
	timeField string
	route     *route
	reader    ref.Reader
	byName    map[string]*Field
	groups    map[string]*Group
}

// Field is one number, or a route, in all groups of a pipeline.
type Field struct {
	Name string
	// Route says that readings are positions, and errors are in metres.
	Route bool
	Figures
	Series []*Series

	index int
}

type wantedField struct {
	ref.Reference
	found bool
}

type route struct {
	latitude, longitude ref.Reference
	*Field
}

// NewMeter measures the fields in plot, or else those that a pipeline's steps name,
// or else all its numbers. It also measures the route of each pipeline that has a
// track, or reads the same topics as one that has.
func NewMeter(specs []processor.Spec, plot []ref.Reference) Meter {
	m := Meter{}
	for i := range specs {
		spec := &specs[i]
		p := &Pipeline{route: routeOf(spec), byName: map[string]*Field{}, groups: map[string]*Group{}}
		p.screens, p.screening, p.on = spec.Screens(), map[uint64]clock.Instant{}, map[alarmKey]*Mark{}
		for j := range specs {
			if p.route == nil && slices.Equal(specs[j].From, spec.From) {
				p.route = routeOf(&specs[j])
			}
		}
		if p.route != nil {
			p.Fields = []*Field{p.route.Field}
		}
		if spec.Time != nil {
			p.timeField = spec.Time.Field.String()
		}
		for _, field := range fieldsToMeasure(spec, plot) {
			p.wanted = append(p.wanted, wantedField{Reference: field})
		}
		m[spec.Name] = p
	}
	return m
}

func fieldsToMeasure(spec *processor.Spec, plot []ref.Reference) []ref.Reference {
	if len(plot) > 0 {
		return plot
	}
	if named := spec.Numbers(); len(named) > 0 {
		return named
	}
	return []ref.Reference{ref.WholePayload()}
}

func routeOf(spec *processor.Spec) *route {
	if latitude, longitude, tracks := spec.Route(); tracks {
		return &route{latitude, longitude, &Field{Name: "route", Route: true}}
	}
	return nil
}

// Observe takes each effect of an engine that traces.
func (m Meter) Observe(effect *processor.Effect) {
	switch p := m[effect.Pipeline]; effect.Kind {
	case processor.Received:
		if p.screens > 0 {
			p.screening[effect.Arrival] = effect.At
		} else {
			p.receive(effect)
		}
	case processor.Confirmed:
		p.receive(p.endScreening(effect))
	case processor.Blocked:
		if effect.Step.Number <= p.screens {
			p.Glitches.add(effect, effect.Payload, ownTime(p.endScreening(effect)))
		}
	case processor.AlarmStarted, processor.AlarmEnded:
		p.noteAlarm(effect)
	case processor.Passed:
		if g := p.groups[effect.Group]; g != nil {
			g.pass(effect)
		}
	default:
	}
}

func (p *Pipeline) receive(effect *processor.Effect) {
	p.Messages++
	g := p.groups[effect.Group]
	if g == nil {
		if len(p.groups) == MaxGroups {
			p.TooManyGroups = true
			return
		}
		g = &Group{Name: strings.Clone(effect.Group)}
		p.groups[g.Name] = g
	}
	g.receive(effect)
	if p.route != nil {
		p.recordPosition(g, &effect.Message)
	}
	for i := range p.wanted {
		p.recordWanted(g, &p.wanted[i], &effect.Message)
	}
	if !ref.PayloadValue(effect.Payload).Nested() { // such as offline, which speaks for all fields
		for _, s := range g.series {
			s.recordBlank()
		}
	}
	if slices.ContainsFunc(p.wanted, func(field wantedField) bool { return !field.found }) {
		p.noteNumbers(effect.Payload)
	}
}

func (p *Pipeline) recordPosition(g *Group, m *message.Message) {
	north, east := p.reader.Value(&p.route.latitude, m), p.reader.Value(&p.route.longitude, m)
	latitude, hasLatitude := north.Number()
	longitude, hasLongitude := east.Number()
	switch {
	case hasLatitude && hasLongitude && math.Abs(latitude.Float()) <= 90 && math.Abs(longitude.Float()) <= 180:
		g.record(p.route.Field, latitude.Float(), longitude.Float())
	case north.Kind != ref.Absent && east.Kind != ref.Absent:
		g.recordBlank(p.route.Field)
	}
}

// recordWanted takes a field's value, or all the values within it.
func (p *Pipeline) recordWanted(g *Group, field *wantedField, m *message.Message) {
	take := func(name string, value ref.Value) {
		if number, isNumber := value.Number(); isNumber {
			field.found = true
			p.record(g, name, number.Float())
		} else {
			g.recordBlank(p.byName[name])
		}
	}
	switch value := p.reader.Value(&field.Reference, m); {
	case value.Nested():
		ref.Leaves(value.Text, func(name string, member ref.Value) bool {
			if parent := field.String(); parent != "payload" {
				name = parent + "." + strings.TrimPrefix(name, "payload.")
			}
			if name != p.timeField {
				take(name, member)
			}
			return true
		})
	case value.Kind != ref.Absent:
		take(field.String(), value)
	}
}

func (p *Pipeline) record(g *Group, name string, number float64) {
	field := p.byName[name]
	if field == nil {
		if len(p.byName) == MaxFields {
			p.TooManyFields = true
			return
		}
		field = &Field{Name: strings.Clone(name), index: len(p.Fields)}
		p.Fields, p.byName[field.Name] = append(p.Fields, field), field
	}
	g.record(field, number)
}

// noteNumbers collects names to offer in place of a field that is missing.
func (p *Pipeline) noteNumbers(payload string) {
	ref.Leaves(payload, func(name string, value ref.Value) bool {
		if _, isNumber := value.Number(); isNumber && len(p.Numbers) < MaxFields && !slices.Contains(p.Numbers, name) {
			p.Numbers = append(p.Numbers, strings.Clone(name))
		}
		return true
	})
}

// Measure completes and returns a pipeline's figures. It is called once, after the last effect.
func (m Meter) Measure(name string) *Pipeline {
	p := m[name]
	for _, field := range p.wanted {
		if !field.found {
			p.Missing = append(p.Missing, field.String())
		}
	}
	p.Fields = slices.DeleteFunc(p.Fields, func(field *Field) bool { return len(field.Series) == 0 })
	var moments []moment
	var readings []Reading
	for _, g := range p.groups {
		moments = g.moments(moments)
		for _, s := range g.series {
			readings = withoutBlanks(s.unpackWithBlanks(moments, readings))
			s.Figures = measure(readings, p.distanceIn(s.field))
		}
		p.LongestGap = max(p.LongestGap, longestGap(moments))
		p.WorstDelay = max(p.WorstDelay, g.worstDelay())
	}
	for _, field := range p.Fields {
		for _, s := range field.Series {
			field.include(s.Figures)
		}
	}
	return p
}

func (p *Pipeline) distanceIn(field *Field) distance {
	switch {
	case field.Route:
		return overGround
	case p.route != nil && field.Name == p.route.longitude.String():
		return aroundGlobe
	default:
		return alongScale
	}
}
