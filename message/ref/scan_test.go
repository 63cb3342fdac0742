package ref

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"weir/message"
)

func TestLeavesNameEachValueAsAReferenceWould(t *testing.T) {
	const payload = "\uFEFF" + `{"a": {"b.c": [1, {"d": "x\"y"}], "e": {}}, "topic": null, "n": nan, "on": true}` + "\x00"
	var got []string
	wellFormed := Leaves(payload, func(name string, value Value) bool {
		r, err := Parse(name)
		if found := new(Reader).Value(&r, &message.Message{Payload: payload}); err != nil || found != value {
			t.Errorf("%s leads to %v, not %v (%v)", name, found, value, err)
		}
		got = append(got, name+"="+value.Text)
		return true
	})
	if want := []string{`a.b\.c.0=1`, `a.b\.c.1.d=x"y`, "payload.topic=null", "n=nan", "on=true"}; !wellFormed || !slices.Equal(got, want) {
		t.Errorf("got %q (%v), want %q", got, wellFormed, want)
	}
}

func TestDigests(t *testing.T) {
	deep := strings.Repeat("[", 100)
	for _, c := range []struct {
		a, b            string
		same, sameNames bool
	}{
		{`{"a":1,"b":[2,"\u0041"]}`, ` { "b": ["2", "A"], "a": 1 } `, true, true},
		{`{"a":1,"b":2}`, `{"a":2,"b":1}`, false, true},
		{`{"a":[1,2]}`, `{"a":[2,1]}`, false, true},
		{`{"a":[{"x":1}]}`, `{"a":[{"x":1},{"x":2}]}`, false, true},
		{`{"a":{"x":1},"b":{}}`, `{"a":{},"b":{"x":1}}`, false, false},
		{`{"a":{}}`, `{"a":[]}`, false, true},
		{`{"a":null}`, `{}`, false, false},
		{`{"a":"\ud800"}`, `{"a":"\ud801"}`, false, true},
		{`{"a":1} one`, `{"a":1} two`, false, false},
		{`{"a":1 "b":2}`, `{"a":1 "b":3}`, false, false},
		{`[INFO] up`, `[INFO] down`, false, true},
		{deep + "1", deep + "2", false, true},
	} {
		a, b := PayloadValue(c.a), PayloadValue(c.b)
		if same, sameNames := a.Digest() == b.Digest(), a.NamesDigest() == b.NamesDigest(); same != c.same || sameNames != c.sameNames {
			t.Errorf("%.40s and %.40s: the same is %v, the same names is %v", c.a, c.b, same, sameNames)
		}
	}
}

func TestDigestsNeverChange(t *testing.T) {
	if got := PayloadValue(`{"a":[1,null],"b":"x"}`).Digest(); got != 0x79ebbb4840cffcd8 {
		t.Errorf("%#x differs from what state directories hold", got)
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(`{"a":[1,{"b":"\\"}],"c":nan}`)
	f.Add(`[[,]`)
	f.Add(`{"b":"c", "c" : -1e3}`)
	f.Add("-1234.5678901234")
	f.Fuzz(func(t *testing.T, payload string) {
		shallow := strings.Count(payload, "[")+strings.Count(payload, "{") <= MaxDepth
		if !Leaves(payload, func(string, Value) bool { return true }) && shallow && json.Valid([]byte(payload)) {
			t.Errorf("%q is valid JSON", payload)
		}
		if payload := strings.TrimSpace(payload); json.Valid([]byte(payload)) && IsJSON(payload) {
			if got, want := (Path{named("c")}).find(payload), valueOf(gjson.Get(payload, "c")); got != want {
				t.Errorf("c of %q is %v, want %v", payload, got, want)
			}
		}
		if short, plain := parseShort(payload); plain {
			if want, err := strconv.ParseFloat(payload, 64); short != want || err != nil {
				t.Errorf("%q is read as %v", payload, short)
			}
		}
		if n, ok := ParseNumber(payload); ok && (!json.Valid([]byte(n.String())) || n.Exact() == nil) {
			t.Errorf("%q is read as %s", payload, n)
		}
	})
}
