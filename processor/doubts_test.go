package processor_test

import (
	"slices"
	"strings"
	"testing"

	"weir/processor"
)

func noticesOf(engine *processor.Engine) (text string) {
	for _, notice := range engine.Stats()[0].Notices {
		text += notice.Kind + ": " + notice.Text + " " + notice.Hint
	}
	return text
}

func TestNotices(t *testing.T) {
	const payload = `{"temperature":"warm","state":"ON","power":3,"ENERGY":{"Power":[1]},"linkquality":7}`
	for keys, want := range map[string]string{
		"urgent: {crosses: payload.temprature > 80}": `missing_field: No message has had the field temprature. The nearest name seen is "temperature".`,
		"urgent: {changed: energy}":                  `field energy. The nearest name seen is "ENERGY".`,
		"group_by: id":                               "the field id.",
		"time: ts":                                   "the field ts.",
		"time: state":                                `unreadable_time: Some messages have no readable time in state, and go by their arrival. One has "ON".`,
		"steps: [gate: {when: payload.temperature > 80}]":            `no_number: No message has had a number in temperature. One has "warm".`,
		"steps: [window: {length: 2, select: max, field: ENERGY}]":   "a number in ENERGY. One has an object.",
		"steps: [deadband: {change: {powr: 1}}]":                     `"power"`,
		"steps: [deadband: {ignore: linkqality}]":                    `"linkquality"`,
		"steps: [deadband: {ignore: last_seen}]":                     "",
		"steps: [deadband: {field: [state, ENERGY], change: 1}]":     "",
		"urgent: {when: '(payload.a ?? 0) > 1 || payload.b != nil'}": "",
		"group_by: {field: channel, optional: true}":                 "",
		"except: in/a": "no_messages",
	} {
		engine := newEngine(t, "pipelines: [{name: p, from: in/+, to: out, "+keys+"}]", processor.Options{})
		add(engine, at(0), "in/a", payload)
		if got := noticesOf(engine); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: %q, want %q", keys, got, want)
		}
	}
}

func TestALiveNoticeWaitsForEnoughInputIsToldOnceAndEnds(t *testing.T) {
	engine := newEngine(t, oneStep("", "urgent: {when: payload.t > 80},"), processor.Options{Live: true})
	expectNotice := func(when, kind string, told int) {
		t.Helper()
		effects := slices.DeleteFunc(engine.Effects(), func(e processor.Effect) bool { return e.Kind != processor.Noticed })
		if got, _, _ := strings.Cut(noticesOf(engine), ":"); got != kind || len(effects) != told {
			t.Errorf("%s the notice is %q, told %d times; want %q and %d", when, got, len(effects), kind, told)
		}
	}
	engine.Advance(at(59))
	expectNotice("within the first minute", "", 0)
	if due, _ := engine.NextDeadline(); due != at(60).Steady {
		t.Errorf("nothing is due after a minute")
	}
	engine.Advance(at(60))
	expectNotice("after it", "no_messages", 1)
	for range 99 {
		add(engine, at(61), "in/a", "{}")
	}
	expectNotice("after 99 messages", "", 0)
	for range 200 {
		add(engine, at(62), "in/a", "{}")
	}
	expectNotice("after more", "missing_field", 1)
	add(engine, at(63), "in/a", `{"t":1}`)
	expectNotice("once the field has come", "", 0)
}
