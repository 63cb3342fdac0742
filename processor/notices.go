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

// expectations are what a pipeline expects and has not seen yet. Once it has seen all, it costs nothing.
type expectations struct {
	pipeline *pipeline
	unmet    []unmetNeed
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

type unmetNeed struct {
	step.Need
	// sample is a value that did not meet the need, or empty if none came.
	sample string
}

func newExpectations(p *pipeline) expectations {
	spec := &p.spec
	x := expectations{pipeline: p, silent: slices.Repeat([]bool{spec.Direction != Down}, len(spec.From)), named: map[string]bool{}}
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
		x.unmet = append(x.unmet, unmetNeed{Need: need})
		for _, field := range need.Fields {
			x.named[asSeen(field.String())] = true
		}
	}
	return x
}

// asSeen spells a field as the names seen in payloads are spelt.
func asSeen(field string) string { return strings.TrimPrefix(field, "payload.") }

// hear takes the position of each filter that a message has come by.
func (x *expectations) hear(filter int) {
	if filter < len(x.silent) {
		x.silent[filter] = false
	}
}

func (x *expectations) examine(m *message.Message) {
	if len(x.unmet) == 0 {
		return
	}
	e := x.pipeline.engine
	for i := len(x.unmet) - 1; i >= 0; i-- {
		if x.unmet[i].metBy(&e.fields, m) {
			x.unmet = slices.Delete(x.unmet, i, i+1)
		}
	}
	x.examined++
	switch {
	case len(x.unmet) == 0:
		x.names = nil
	case x.examined <= maxSurveyed:
		x.survey(m.Payload)
	}
	if x.examined == maxSurveyed {
		x.settle()
	}
	if x.examined == fewMessages || x.examined == enoughMessages || x.examined == maxSurveyed {
		x.tell()
	}
}

// settle ends the survey of names, and stops looking for what that has explained: a field
// that may never come and looks well spelt, and a tolerance or such a field that lacks its path.
func (x *expectations) settle() {
	x.unmet = slices.DeleteFunc(x.unmet, func(unmet unmetNeed) bool {
		notice, likely := x.notice(&unmet)
		optional := unmet.Want == step.RightSpelling
		if likely && (optional || unmet.Want == step.ANumberWithin) && unmet.sample == "" && len(x.pathsTo(notice.Field)) > 0 {
			x.settled = append(x.settled, notice)
			return true
		}
		return optional && !likely
	})
}

func (d *unmetNeed) metBy(fields *ref.Reader, m *message.Message) bool {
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

func (x *expectations) survey(payload string) {
	if x.names == nil {
		x.names = map[string]bool{}
	}
	if len(x.names) >= maxNames || !ref.IsJSON(payload) {
		return
	}
	ref.Leaves(payload, func(name string, _ ref.Value) bool {
		// A misspelt name may be that of an object.
		for len(name) <= maxNameLength && name != "" && !x.names[name] {
			x.names[strings.Clone(name)] = true
			name = name[:max(0, strings.LastIndexByte(name, '.'))]
		}
		return len(x.names) < maxNames
	})
}

func (x *expectations) noteTime(value ref.Value, readable bool) {
	switch {
	case readable && x.badTime != "" && x.pipeline.engine.options.Live:
		x.goodTimes++
		if x.goodTimes == enoughMessages {
			x.badTime = ""
		}
	case readable || value.Kind == ref.Absent || value.Kind == ref.Nothing:
	case x.badTime == "":
		x.badTime, x.goodTimes = strings.Clone(value.String()), 0
		x.tell()
	default:
		x.goodTimes = 0
	}
}

// tell reports each notice the first time that it holds.
func (x *expectations) tell() {
	if !x.pipeline.engine.options.Live {
		return
	}
	for _, notice := range x.notices() {
		if subject := (Notice{Kind: notice.Kind, Field: notice.Field}); !x.told[subject] {
			if x.told == nil {
				x.told = map[Notice]bool{}
			}
			x.told[subject] = true
			x.pipeline.report(Noticed, &message.Message{}).Notice = &notice
		}
	}
}

func (x *expectations) notices() (notices []Notice) {
	p := x.pipeline
	live := p.engine.options.Live
	if slices.Contains(x.silent, true) && (x.age >= enoughSilence || !live) {
		notices = append(notices, x.silenceNotice())
	}
	if x.badTime != "" {
		field := p.spec.Time.Field.String()
		notices = append(notices, Notice{unreadableTime, field,
			"Some messages have no readable time in " + field + ", and go by their arrival.", "One has " + x.badTime + "."})
	}
	if x.examined == 0 || (live && x.examined < enoughMessages && (x.examined < fewMessages || x.age < enoughTime)) {
		return notices
	}
	notices = append(notices, x.settled...)
	for i := range x.unmet {
		if notice, likely := x.notice(&x.unmet[i]); likely && !slices.Contains(notices, notice) {
			notices = append(notices, notice)
		}
	}
	return notices
}

func (x *expectations) notice(unmet *unmetNeed) (notice Notice, likely bool) {
	field := form.JoinWords(form.Texts(unmet.Fields), "or")
	if unmet.sample != "" {
		return Notice{noNumber, field, "No message has had a number in " + field + ".", "One has " + unmet.sample + "."}, true
	}
	if len(unmet.Fields) > 1 {
		return Notice{}, false // each of several alternatives is a need of its own too
	}
	if paths := x.pathsTo(field); len(paths) > 0 {
		return Notice{missingField, field, field + " does not reach the nested field of that name.",
			"Write the whole path: " + form.JoinSome(paths, "or") + "."}, true
	}
	notice = Notice{Kind: missingField, Field: field, Text: "No message has had the field " + field + "."}
	nearest, alike := form.Nearest(asSeen(field), x.otherNames())
	if nearest != "" {
		notice.Hint = fmt.Sprintf("The nearest name seen is %q.", nearest)
	}
	return notice, alike || unmet.Want != step.RightSpelling
}

// otherNames returns the names seen that the pipeline does not have. Only those can be
// what a missing field was meant to be: beside freq, freq1 is no slip of the hand.
func (x *expectations) otherNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(x.names)), func(name string) bool { return x.named[name] })
}

// pathsTo returns, quoted, each of otherNames that ends in field, in any letter case.
func (x *expectations) pathsTo(field string) (paths []string) {
	ending := "." + strings.ToLower(asSeen(field))
	for _, name := range x.otherNames() {
		if parent, found := strings.CutSuffix(strings.ToLower(name), ending); found && !strings.HasSuffix(parent, `\`) {
			paths = append(paths, strconv.Quote(name))
		}
	}
	return paths
}

func (x *expectations) silenceNotice() Notice {
	var filters []string
	for i, silent := range x.silent {
		if silent {
			filters = append(filters, x.pipeline.spec.From[i])
		}
	}
	return Notice{Kind: noMessages, Text: "It has taken no message from " + form.JoinSome(filters, "or") + "; compare that with the topics in use."}
}
