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

func TestALongListOfFieldsIsOnlyCheckedForItsSpelling(t *testing.T) {
	const absent = "a: 1, b: 1, c: 1, d: 1, e: 1, f: 1, g: 1"
	for keys, want := range map[string]string{
		"change: {" + absent + ", power: 1}":           "the field g.",
		"change: {" + absent + ", h: 1, power: 1}":     "",
		"change: {" + absent + ", h: 1, powr: 1}":      `The nearest name seen is "power".`,
		"change: {" + absent + ", power: 1, Total: 1}": `"ENERGY.Total"`,
		"field: [a, b, c, d, e, f, g, power]":          "the field g.",
		"field: [a, b, c, d, e, f, g, h, power]":       "",
	} {
		engine := newEngine(t, oneStep("deadband: {"+keys+"}", ""), processor.Options{})
		add(engine, at(0), "in/a", `{"power":3,"ENERGY":{"Total":2}}`)
		if got := noticesOf(engine); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: %q, want %q", keys, got, want)
		}
	}
}

func TestANameThatOnlyANestedFieldHasIsNoticedWithItsPath(t *testing.T) {
	const payload = `{"Time":1,"ENERGY":{"Time":1,"Total":2,"Power":[3,4]},"a":{"b":{"t":1},"t":2},"PM2.5":1,"x":{"\u001b":{"y":1}}}`
	for keys, want := range map[string]string{
		"ignore: Total":                 `missing_field: Total does not reach the nested field of that name. Write the whole path: "ENERGY.Total".`,
		"ignore: payload.total":         `path: "ENERGY.Total".`,
		"change: {Power: 5}":            `path: "ENERGY.Power".`,
		"change: {Power.1: 5}":          `path: "ENERGY.Power.1".`,
		"ignore: t":                     `path: "a.b.t" or "a.t".`,
		"ignore: y":                     `path: "x.\x1b.y".`,
		"ignore: ENERGY.Total":          "",
		"ignore: Time":                  "",
		"ignore: '5'":                   "",
		"ignore: [Total, ENERGY.Total]": "",
		"ignore: [Time, Time1]":         "",
	} {
		engine := newEngine(t, oneStep("deadband: {"+keys+"}", ""), processor.Options{})
		add(engine, at(0), "in/a", payload)
		if got := noticesOf(engine); !strings.HasSuffix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: %q, want %q", keys, got, want)
		}
	}
}

func TestALiveNoticeOfANestedNameIsToldOnceAndSettles(t *testing.T) {
	for _, keys := range []string{"ignore: Total", "change: {Total: 1}"} {
		for messages, lasts := range map[int]bool{100: false, 1000: true} {
			engine := newEngine(t, oneStep("deadband: {"+keys+"}", ""), processor.Options{Live: true})
			for range messages {
				add(engine, at(1), "in/a", `{"ENERGY":{"Total":2}}`)
			}
			told := slices.DeleteFunc(engine.Effects(), func(e processor.Effect) bool { return e.Kind != processor.Noticed })
			if len(told) != 1 || !strings.Contains(told[0].Notice.Hint, "ENERGY.Total") || strings.Contains(told[0].Notice.Text, "ENERGY") {
				t.Fatalf("%s: %d messages told %+v", keys, messages, told)
			}
			// Once it has settled, no payload is searched for the field, so this goes unseen.
			add(engine, at(2), "in/a", `{"Total":2}`)
			if got := noticesOf(engine); (got != "") != lasts {
				t.Errorf("%s: after %d messages and the field itself, the notice is %q", keys, messages, got)
			}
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
