package ref

import (
	"strings"
	"testing"

	"weir/message"
	"weir/message/topic"
)

func TestText(t *testing.T) {
	for _, c := range []struct {
		reference, payload, want string
		cause                    *Cause
	}{
		{"id", `{"id":"\u0041"}`, "A", nil},
		{"id", `{"id":12345678901234567890.10}`, "12345678901234567890.10", nil},
		{"id", "\uFEFF \r\n{\"id\":false}", "false", nil},
		{"id", `{"id":""}`, "", nil},
		{"id", `{"a":NaN,"b":-inf,"c":nan,"id":1}`, "1", nil},
		{"id", `{"id":null}`, "", Null},
		{"id", `{"id":{}}`, "", NotScalar},
		{"id", `{"a":{"id":1}}`, "", Missing},
		{"id", `log: {"id":1}`, "", NotJSON},
		{"id", ``, "", NotJSON},
		{"id", strings.Repeat("[", 1<<20), "", Missing},
		{"a.b", `{"a":"{\"b\":1}"}`, "", Missing},
		{"values.1.id", `{"values":[{"id":1},{"id":2}]}`, "2", nil},
		{"0", `[7]`, "7", nil},
		{"*.id", `{"a":{"x":1},"b":{"id":2}}`, "", Missing},
		{"v.*", `{"v":[4,5]}`, "4", nil},
		{"v.*", `{"v":[]}`, "", Missing},
		{"v.#", `{"v":[4,5]}`, "", Missing},
		{"a*", `{"ab":1,"a*":2}`, "2", nil},
		{`a|b?\c`, `{"a|b?\\c":3}`, "3", nil},
		{"@this", `{"@this":4}`, "4", nil},
		{"$id", `{"$id":5}`, "5", nil},
		{"power [W]", `{"power [W]":6}`, "6", nil},
		{"payload.topic", `{"topic":"x"}`, "x", nil},
		{"payload.payload.a", `{"payload":{"a":1}}`, "1", nil},
		{"payload", ` ON `, " ON ", nil},
		{"topic", ``, "a//c", nil},
		{"topic.1", ``, "", nil},
		{"topic.1:", ``, "/c", nil},
		{"topic.3:", ``, "", nil},
		{"topic.4:", ``, "", NoLevel},
		{"topic.3", ``, "", NoLevel},
	} {
		r, err := Parse(c.reference)
		if err != nil {
			t.Fatal(err)
		}
		got, fault := r.Text(&message.Message{Topic: "a//c", Payload: c.payload})
		if got != c.want || fault.Cause != c.cause {
			t.Errorf("%s of %.40q: got %q (%v), want %q (%v)", c.reference, c.payload, got, fault.Cause, c.want, c.cause)
		}
	}
}

func TestParseOffersTheRightSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"$.a.b": "write a.b", "a[0].b": "write a.0.b", "$['a.b']": `write a\.b`, "[0]": "write 0", "topic[1]": "write topic.1",
		"topic.name": "payload.topic.name", "topic.-1": "topic.1:", "a..b": "empty part", "payload.": "empty part",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestNumbers(t *testing.T) {
	for _, bad := range []string{"", "nan", "NaN", "inf", "-Infinity", "1e999", "0x10", "1_0", "true", "1 2", "-", ".",
		"1,234", "-12,345 W", "1,234.5", "1,2,3", ",5", "12:30", "12:3", "2026-01-05", "1.2.3", "1-2", "1/2", "0xFF", "-0Xa", "5 of 10", "7\x01\x02"} {
		if _, ok := ParseNumber(bad); ok {
			t.Errorf("%q was read as a number", bad)
		}
	}
	for _, c := range []struct {
		a, b string
		want int
	}{
		{"9007199254740993", "9007199254740992", 1}, {" 1.50\r\n", "15e-1", 0}, {"-0", "1e-999999999", 0},
		{`"010"`, "+10.", 0}, {".5", "0.50000000000000000001", -1},
	} {
		a, okA := ParseNumber(c.a)
		b, okB := ParseNumber(c.b)
		if !okA || !okB || a.Compare(b) != c.want {
			t.Errorf("%q against %q is not %d", c.a, c.b, c.want)
		}
	}
}

func TestNumbersAsDevicesWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"18.2 ℃": "18.2|℃", "95 Watt": "95|Watt", "40%": "40|%", "180 ug/m3": "180|ug/m3", "5m^2": "5|m^2", "21.5\xb0C": "21.5|\xb0C",
		"310,20": "310.2|", "0,125": "0.125|", "1234,567": "1234.567|", "-1,5 kW": "-1.5|kW", "18.2\x00\x00": "18.2|", "12\u00a0V\r\n": "12|V",
		"1e3": "1000|", "2 eV": "2|eV", "2eV": "2|eV", `"7 bar"`: "7|bar", "100xp": "100|xp", "-0": "0|",
		"+009007199254740993.": "9007199254740993|", "-.50000000000000000001": "-0.50000000000000000001|",
	} {
		if n, ok := ParseNumber(text); !ok || n.String()+"|"+n.Unit() != want {
			t.Errorf("%q is %s|%s (%v), want %s", text, n, n.Unit(), ok, want)
		}
	}
}

func TestTopic(t *testing.T) {
	for _, c := range []struct{ template, payload, want string }{
		{"{payload}/x", "$a$", "%24a$/x"},
		{"x/{payload}", "$a", "x/$a"},
		{"{payload}", "é\x00\x7f\u0085\xff\uffff\ufffd", "é%00%7F%C2%85%FF%EF%BF%BF\ufffd"},
		{"x/{topic}", "", "x/a/100%"},
		{"x/{payload}", "", "x/"},
		{"x/{id ?? none}/{channel??0}", `{"channel":2}`, "x/none/2"},
		{`x/{id ?? "no/id"}`, `{"id":null}`, "x/no%2Fid"},
		{"x/{id ?? none}", "offline", "x/none"},
		{"{payload}", "", ""},
		{"{payload}", strings.Repeat("/", 22000), ""},
	} {
		template, err := ParseTopic(c.template)
		if err != nil {
			t.Fatal(err)
		}
		got, fault := template.Topic(nil, nil, &message.Message{Topic: "a/100%", Payload: c.payload})
		if failed := fault.Cause == BadTopic; failed != (c.want == "") || (!failed && string(got) != c.want) {
			t.Errorf("%s of %.20q: got %.40q (%v), want %q", c.template, c.payload, got, fault.Cause, c.want)
		}
	}
}

func TestAStandInNeedsAFieldAndAWord(t *testing.T) {
	for _, text := range []string{"{id ??}", `{id ?? ""}`, "{topic.3 ?? none}", "{?? none}"} {
		if _, err := ParseTopic(text); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

func TestATopicThatMQTTForbidsIsRepublishedEscaped(t *testing.T) {
	template, _ := ParseTopic("{topic}/x")
	if got, _ := template.Topic(nil, nil, &message.Message{Topic: "$a/k\xfcche é/100%/\x00+"}); string(got) != "$a/k%FCche é/100%/%00%2B/x" {
		t.Errorf("got %q", got)
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("out/{topic.1:}/{a\\.b.*}", `{"a.b":["#/+\u0000"]}`)
	f.Add("{payload}", "$\xff")
	f.Add("{{a}", "")
	f.Add("{a ?? $+}/{b??}", "")
	f.Fuzz(func(t *testing.T, text, payload string) {
		template, err := ParseTopic(text)
		if err != nil {
			return
		}
		name, fault := template.Topic(nil, nil, &message.Message{Topic: "a/b", Payload: payload})
		if fault.Failed() {
			return
		}
		if err := topic.CheckName(string(name)); err != nil {
			t.Errorf("%q gave %q: %v", text, name, err)
		}
		if !strings.Contains(text, "{topic") && strings.Count(string(name), "/") > strings.Count(text, "/") {
			t.Errorf("%q gave %q: a value left its level", text, name)
		}
	})
}
