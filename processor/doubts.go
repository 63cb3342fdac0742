package processor

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/form"
	"weir/message/ref"
	"weir/processor/step"
)

// Notice tells of a likely mistake in a pipeline's configuration.
type Notice struct {
	// Kind is one of NoticeKinds, and Field what it concerns, if any.
	Kind, Field string
	// Text shows nothing of a payload. Hint does: it has the nearest name, or a value, that was seen.
	Text, Hint string
}

const (
	noMessages     = "no_messages"
	missingField   = "missing_field"
	noNumber       = "no_number"
	unreadableTime = "unreadable_time"
)

// NoticeKinds lists the kinds of notice.
func NoticeKinds() []string { return []string{noMessages, missingField, noNumber, unreadableTime} }

const (
	// A live pipeline's fields are judged after enoughMessages, or after enoughTime with fewMessages.
	enoughMessages, fewMessages = 100, 3
	enoughTime                  = 10 * time.Minute
	// A filter is judged after enoughSilence.
	enoughSilence = time.Minute
	// Field names are collected from the first messages, up to a bound.
	maxSurveyed, maxNames, maxNameLength = 1000, 1000, 100
)

// doubts is what a pipeline expects and has not seen yet. Once it has seen all, it costs nothing.
type doubts struct {
	pipeline *pipeline
	unmet    []doubt
	// settled has the notices of fields that are no longer looked for.
	settled []Notice
	// names are those seen in payloads, and named those that the pipeline itself has.
	names, named map[string]bool
	examined     int
	// silent says, for each filter in from, that it has brought no message. Commands are rare, and so never missed.
	silent []bool
	// age is how long the pipeline had had a subscription when that was last looked at. Since is when that began, had there been no break.
	since clock.Steady
	age   time.Duration
	// badTime is an unreadable time, until enoughMessages readable ones have followed.
	badTime   string
	goodTimes int
	told      map[Notice]bool
}

type doubt struct {
	step.Need
	// sample is a value that did not meet the need, or empty if none came.
	sample string
}

func newDoubts(p *pipeline) doubts {
	spec := &p.spec
	d := doubts{pipeline: p, silent: slices.Repeat([]bool{spec.Direction != Down}, len(spec.From)), named: map[string]bool{}}
	var needs []step.Need
	for i := range spec.GroupBy {
		needs = append(needs, spec.GroupBy[i].needs()...)
	}
	if spec.Time != nil {
		needs = append(needs, step.NeedEach(step.AnyValue, spec.Time.Field)...)
	}
	for traits := range spec.Traits() {
		needs = append(needs, traits.Needs...)
	}
	for _, template := range slices.Concat(spec.To, spec.BlockedTo, spec.UrgentTopics()) {
		needs = append(needs, step.NeedEach(step.AnyValue, template.Required()...)...)
	}
	for _, need := range needs {
		d.unmet = append(d.unmet, doubt{Need: need})
		for _, field := range need.Fields {
			d.named[asSeen(field.String())] = true
		}
	}
	return d
}

// asSeen spells a field as the names seen in payloads are spelt.
func asSeen(field string) string { return strings.TrimPrefix(field, "payload.") }

// hear takes the position of each filter that a message has come by.
func (d *doubts) hear(filter int) {
	if filter < len(d.silent) {
		d.silent[filter] = false
	}
}

func (d *doubts) examine(m *message.Message) {
	if len(d.unmet) == 0 {
		return
	}
	e := d.pipeline.engine
	for i := len(d.unmet) - 1; i >= 0; i-- {
		if d.unmet[i].metBy(&e.fields, m) {
			d.unmet = slices.Delete(d.unmet, i, i+1)
		}
	}
	d.examined++
	switch {
	case len(d.unmet) == 0:
		d.names = nil
	case d.examined <= maxSurveyed:
		d.survey(m.Payload)
	}
	if d.examined == maxSurveyed {
		d.settle()
	}
	if d.examined == fewMessages || d.examined == enoughMessages || d.examined == maxSurveyed {
		d.tell()
	}
}

// settle ends the survey of names, and stops looking for what that has explained: a field
// that may never come and looks well spelt, and a tolerance or such a field that lacks its path.
func (d *doubts) settle() {
	d.unmet = slices.DeleteFunc(d.unmet, func(unmet doubt) bool {
		notice, likely := d.notice(&unmet)
		optional := unmet.Want == step.RightSpelling
		if likely && (optional || unmet.Want == step.ANumberWithin) && unmet.sample == "" && len(d.pathsTo(notice.Field)) > 0 {
			d.settled = append(d.settled, notice)
			return true
		}
		return optional && !likely
	})
}

func (d *doubt) metBy(fields *ref.Reader, m *message.Message) bool {
	for i := range d.Fields {
		value := fields.Value(&d.Fields[i], m)
		if value.Kind == ref.Absent {
			continue
		}
		if d.Want < step.ANumber || holdsNumber(value, d.Want == step.ANumberWithin) {
			return true
		}
		if d.sample == "" {
			d.sample = strings.Clone(value.String())
		}
	}
	return false
}

func holdsNumber(value ref.Value, within bool) (found bool) {
	_, found = value.Number()
	if within && value.Nested() {
		var members ref.Scanner
		for members.Start(value); !found && members.Next(); {
			_, found = members.Number()
		}
	}
	return found
}

func (d *doubts) survey(payload string) {
	if d.names == nil {
		d.names = map[string]bool{}
	}
	if len(d.names) >= maxNames || !ref.IsJSON(payload) {
		return
	}
	ref.Leaves(payload, func(name string, _ ref.Value) bool {
		// A misspelt name may be that of an object.
		for len(name) <= maxNameLength && name != "" && !d.names[name] {
			d.names[strings.Clone(name)] = true
			name = name[:max(0, strings.LastIndexByte(name, '.'))]
		}
		return len(d.names) < maxNames
	})
}

func (d *doubts) noteTime(value ref.Value, readable bool) {
	switch {
	case readable && d.badTime != "" && d.pipeline.engine.options.Live:
		d.goodTimes++
		if d.goodTimes == enoughMessages {
			d.badTime = ""
		}
	case readable || value.Kind == ref.Absent || value.Kind == ref.Nothing:
	case d.badTime == "":
		d.badTime, d.goodTimes = strings.Clone(value.String()), 0
		d.tell()
	default:
		d.goodTimes = 0
	}
}

// tell reports each notice the first time that it holds.
func (d *doubts) tell() {
	if !d.pipeline.engine.options.Live {
		return
	}
	for _, notice := range d.notices() {
		if subject := (Notice{Kind: notice.Kind, Field: notice.Field}); !d.told[subject] {
			if d.told == nil {
				d.told = map[Notice]bool{}
			}
			d.told[subject] = true
			d.pipeline.report(Noticed, &message.Message{}).Notice = &notice
		}
	}
}

func (d *doubts) notices() (notices []Notice) {
	p := d.pipeline
	live := p.engine.options.Live
	if slices.Contains(d.silent, true) && (d.age >= enoughSilence || !live) {
		notices = append(notices, d.silenceNotice())
	}
	if d.badTime != "" {
		field := p.spec.Time.Field.String()
		notices = append(notices, Notice{unreadableTime, field,
			"Some messages have no readable time in " + field + ", and go by their arrival.", "One has " + d.badTime + "."})
	}
	if d.examined == 0 || (live && d.examined < enoughMessages && (d.examined < fewMessages || d.age < enoughTime)) {
		return notices
	}
	notices = append(notices, d.settled...)
	for i := range d.unmet {
		if notice, likely := d.notice(&d.unmet[i]); likely && !slices.Contains(notices, notice) {
			notices = append(notices, notice)
		}
	}
	return notices
}

func (d *doubts) notice(unmet *doubt) (notice Notice, likely bool) {
	field := form.JoinWords(form.Texts(unmet.Fields), "or")
	if unmet.sample != "" {
		return Notice{noNumber, field, "No message has had a number in " + field + ".", "One has " + unmet.sample + "."}, true
	}
	if len(unmet.Fields) > 1 {
		return Notice{}, false // each of several alternatives is a need of its own too
	}
	if paths := d.pathsTo(field); len(paths) > 0 {
		return Notice{missingField, field, field + " does not reach the nested field of that name.",
			"Write the whole path: " + form.JoinSome(paths, "or") + "."}, true
	}
	notice = Notice{Kind: missingField, Field: field, Text: "No message has had the field " + field + "."}
	nearest, alike := form.Nearest(asSeen(field), d.otherNames())
	if nearest != "" {
		notice.Hint = fmt.Sprintf("The nearest name seen is %q.", nearest)
	}
	return notice, alike || unmet.Want != step.RightSpelling
}

// otherNames returns the names seen that the pipeline does not have. Only those can be
// what a missing field was meant to be: beside freq, freq1 is no slip of the hand.
func (d *doubts) otherNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.names)), func(name string) bool { return d.named[name] })
}

// pathsTo returns, quoted, each of otherNames that ends in field, in any letter case.
func (d *doubts) pathsTo(field string) (paths []string) {
	ending := "." + strings.ToLower(asSeen(field))
	for _, name := range d.otherNames() {
		if parent, found := strings.CutSuffix(strings.ToLower(name), ending); found && !strings.HasSuffix(parent, `\`) {
			paths = append(paths, strconv.Quote(name))
		}
	}
	return paths
}

func (d *doubts) silenceNotice() Notice {
	var filters []string
	for i, silent := range d.silent {
		if silent {
			filters = append(filters, d.pipeline.spec.From[i])
		}
	}
	return Notice{Kind: noMessages, Text: "It has taken no message from " + form.JoinSome(filters, "or") + "; compare that with the topics in use."}
}
