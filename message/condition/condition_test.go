package condition

import (
	"strings"
	"testing"
	"time"

	"weir/message"
	"weir/message/ref"
)

func evaluate(c *Condition, payload string) Truth {
	return new(Machine).Evaluate(c, monday{}, &message.Message{Topic: "a/7", Payload: payload})
}

func parse(t *testing.T, source string) *Condition {
	t.Helper()
	c, err := Parse(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return c
}

func TestWhatCannotBeEvaluatedIsUnknown(t *testing.T) {
	const payload = `{"on":true,"off":false,"null":null,"s":"unavailable","v":[{},{"t":9}],"Zb":{"0x1A":{"P":[0,"7.5 W"]}},"a.b":3}`
	for source, want := range map[string]struct{ plain, inAlarm Truth }{
		`payload.t > 80`:                            {Unknown, Unknown},
		`payload.s > 80`:                            {Unknown, Unknown},
		`!(payload.t > 80)`:                         {Unknown, Unknown},
		`not payload.t`:                             {Unknown, Unknown},
		`payload.t > 80 || payload.on`:              {True, True},
		`lower(payload.t) == "x" or payload.on`:     {True, True},
		`payload.t * 2 > 80 || payload.off`:         {Unknown, Unknown},
		`payload.t > 80 && payload.off`:             {False, False},
		`!(payload.t > 80 && payload.off)`:          {True, True},
		`payload.t > 80 && payload.on`:              {Unknown, Unknown},
		`(payload.t > 80) != true`:                  {Unknown, Unknown},
		`payload.t == 1`:                            {False, Unknown},
		`payload.null != 1`:                         {True, Unknown},
		`payload.t in [1, 2]`:                       {False, Unknown},
		`payload.t == nil`:                          {True, True},
		`(payload.t ?? 0) == 1`:                     {False, False},
		`payload.on ? payload.off : payload.t == 1`: {False, False},
		`any(payload.v, .t > 5)`:                    {True, True},
		`any(payload.v, .u > 5 || .t > 5)`:          {True, True},
		`any(payload.v, .t != nil && .t * 2 > 50)`:  {False, False},
		`all(payload.v, .t > 5)`:                    {Unknown, Unknown},
		`none(payload.v, .t > 5)`:                   {False, False},
		`payload.Zb.*.P.1 > 7`:                      {True, True},
		`payload.Zb.0x1A.P.1 % 2 == 1.5`:            {True, True},
		`payload.a\.b % 0.4 < 0.3`:                  {True, True},
		`payload.v.1.t % 0 == 0`:                    {Unknown, Unknown},
		`payload.v.1.t-payload.a\.b == 6`:           {True, True},
		`payload.s != "payload.x-1.*"`:              {True, True},
	} {
		c := parse(t, source)
		inAlarm := new(Machine).EvaluateAlarm(c, monday{}, &message.Message{Payload: payload})
		if plain := evaluate(c, payload); plain != want.plain || inAlarm != want.inAlarm {
			t.Errorf("%s is %v, and in an alarm %v; want %v", source, plain, inAlarm, want)
		}
	}
}

func TestUses(t *testing.T) {
	for source, want := range map[string]string{
		`payload.a.b > -1 || payload.c == "x"`:      "a.b number; c; ",
		`payload.a > payload.b`:                     "a; b; ",
		`(payload.a ?? 0) > 1 && payload.b * 2 > 1`: "a may lack; b number; ",
		`payload.a != nil && payload.a > 1`:         "a number may lack; ",
		`payload > 80 && payload.topic.*`:           "payload number; payload.topic.*; ",
	} {
		got := ""
		for _, use := range parse(t, source).Uses() {
			got += use.Field.String() + map[bool]string{true: " number"}[use.Number] + map[bool]string{true: " may lack"}[use.MayLack] + "; "
		}
		if got != want {
			t.Errorf("%s uses %q, want %q", source, got, want)
		}
	}
}

func TestHolds(t *testing.T) {
	for _, c := range []struct {
		source, payload string
		want            bool
	}{
		{`payload.t > 80`, `{"h":nan,"t":95}`, true},
		{`payload.t > 80`, `{"t":"95.5"}`, true},
		{`80 < payload.t`, `{"t":"9"}`, false},
		{`payload.t > 80`, `{"t":inf}`, false},
		{`payload.t > 80`, `{}`, false},
		{`!(payload.t > 80)`, `{}`, false},
		{`payload.t > -5`, `{"t":0}`, true},
		{`(payload.t ?? 0) > 80 || payload.alarm == true`, `{"alarm":true}`, true},
		{`(payload.t ?? 0) > 80`, `{"t":"81"}`, true},
		{`10 < payload.t < 20`, `{"t":"15"}`, true},
		{`payload > 80`, "90\n", true},
		{`payload > 80`, `Offline`, false},
		{`payload == 1`, `1.0`, true},
		{`payload == "1"`, `1`, true},
		{`payload == true`, `true`, true},
		{`payload != "ON"`, `ON`, false},
		{`payload in ["ON", "1"]`, `1`, true},
		{`lower(payload) == "on"`, `ON`, true},
		{`payload contains "alarm"`, `{"alarm":1}`, true},
		{`payload not contains "alarm"`, `{"alarm":1}`, false},
		{`"alarm" in payload`, `{"alarm":1,"t":nan}`, true},
		{`payload.id == 7`, `{"id":"7"}`, true},
		{`payload.id == "07"`, `{"id":"7"}`, false},
		{`payload.id in [6, 7]`, `{"id":"7"}`, true},
		{`payload.id not in 1..9`, `{"id":"7"}`, false},
		{`payload.a > payload.b`, `{"a":"10","b":"9"}`, true},
		{`payload.at > "2026-01"`, `{"at":"2026-02"}`, true},
		{`abs(payload.t * 2 + 1) > 10`, `{"t":"-6"}`, true},
		{`payload.a + "-" + payload.b == "1-2"`, `{"a":"1","b":"2"}`, true},
		{`payload.a.b.c == nil`, `{"a":1}`, true},
		{`payload.a?.b == 2`, `{"x":nan,"a":{"b":2}}`, true},
		{`payload["a.b"][1] == 2`, `{"a.b":[1,2]}`, true},
		{`payload.v[-1] == 2`, `{"v":[1,2]}`, true},
		{`any(payload.v, .t > 5)`, `{"v":[{"t":1},{"t":"6"}]}`, true},
		{`len(payload.v) == 1`, `{"v":` + strings.Repeat("[", 1<<18), true},
		{`(payload.action ?? "") != ""`, `Offline`, false},
		{`payload.on`, `{"on":true}`, true},
		{`payload.on`, `{"on":"yes"}`, false},
		{`payload.payload == 1 && payload.topic == 2`, `{"payload":1,"topic":2}`, true},
		{`topic endsWith "/7" && split(topic, "/")[1] > 6`, ``, true},
	} {
		condition, err := Parse(c.source)
		if err != nil {
			t.Errorf("%s: %v", c.source, err)
			continue
		}
		if got := evaluate(condition, c.payload) == True; got != c.want {
			t.Errorf("%s for %.40q is %v", c.source, c.payload, got)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for source, want := range map[string]string{
		`temperature > 80`:         "unknown name temperature",
		`temperature == 80`:        "unknown name temperature",
		`payload.temp-1 > 80`:      `payload["temp-1"] for the field, or payload.temp - 1 to subtract`,
		`payload.air.co2-ppm > 80`: `payload.air["co2-ppm"] for the field, or payload.air.co2 - ppm`,
		`payload.t > 1 || 5`:       "expected bool",
		`payload.t >`:              "unexpected token",
		`payload.t = 1`:            "unexpected token",
		`1 + 1`:                    "expected bool",
		`topic`:                    "expected bool",
		`topic > 5`:                "mismatched types",
		`now().Hour() > 5`:         "unknown name now",
		`topic matches "[a-z"`:     "regexp",
	} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

// monday is noon in Berlin.
type monday struct{}

func (monday) Fields() *ref.Reader { return new(ref.Reader) }
func (monday) Wall() time.Time {
	return time.Date(2026, 1, 5, 12, 0, 0, 0, time.FixedZone("CET", 3600))
}

func TestLargeNumbersCountAlikeOnEveryMachine(t *testing.T) {
	for _, source := range []string{
		"payload.s * 1000 == 1767610740000", "payload.s + payload.s > 3000000000", "-payload.s - payload.s < -3000000000.5",
		"payload.s * 1000 > 50 * 365 * 86400 * 1000", `"é" != "3000000000" && payload.s < 3000000000`, "payload.list[len(payload.list) - 1] == 2",
		"bitand(payload.list[1] + 2, 4) == 4", "string(payload.s + 1) == '1767610741'", "payload.s < 3_000_000_000 && payload.s < 0xFFFFFFFF", "100000 * 100000 > payload.s",
	} {
		parsed, err := Parse(source)
		if err != nil {
			t.Fatal(err)
		}
		if got := new(Machine).Evaluate(parsed, monday{}, &message.Message{Payload: `{"s":1767610740,"list":[1,2]}`}); got != True {
			t.Errorf("%s gives %v", source, got)
		}
	}
}

func TestAge(t *testing.T) {
	for _, c := range []struct {
		source, payload string
		want            Truth
	}{
		{"age(payload.ts) == 60", `{"ts":1767610740}`, True},
		{"age(payload.ts) == 60", `{"ts":1767610740000000000}`, True},
		{"age(payload.ts) == 60", `{"ts":"2026-01-05 11:59:00"}`, True},
		{"age(payload) / 60 < -59", "2026-01-05T12:00:00Z", True},
		{"age(payload.ts) > 60", `{"ts":"soon"}`, Unknown},
		{"age(payload.ts) != 60", `{}`, Unknown},
		{"!(age(payload.ts) > 60)", "unavailable", Unknown},
	} {
		parsed, err := Parse(c.source)
		if err != nil {
			t.Fatal(err)
		}
		if got := new(Machine).Evaluate(parsed, monday{}, &message.Message{Payload: c.payload}); got != c.want || parsed.Uses()[0].Number {
			t.Errorf("%s gives %v for %s, want %v", c.source, got, c.payload, c.want)
		}
	}
	for _, source := range []string{`age(payload.ts) > "10m"`, `duration("10m") < age(payload)`} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), "number of seconds") {
			t.Errorf("%s gives %v", source, err)
		}
	}
	for _, source := range []string{"age() > 1", "age(5) > 1", "age(payload.a, payload.b) > 1"} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), "age takes one field") {
			t.Errorf("%s gives %v", source, err)
		}
	}
}
