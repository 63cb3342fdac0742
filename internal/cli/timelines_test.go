package cli_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// A case in testdata/timelines is "== name", one pipeline's YAML, then "-- in" and
// "-- out" with lines of TIME TOPIC PAYLOAD.
//
//   - The pipeline takes in/# to out/{topic} unless it says otherwise. YAML with
//     pipelines: in it is used whole.
//   - TIME is RFC 3339, or seconds after monday. A ! before a topic marks a retained message, and a ^
//     one on output_broker. In the output, each is compared only if some line has it.
//   - Topics may come in any order at one instant, except under "-- out ordered".
//   - "-- refused WORD..." expects weir check to fail with those words.
//   - "-- says WORD..." in place of "-- out" expects them in replay's summary.
//   - In a payload, ␀ stands for a NUL.
func TestTimelines(t *testing.T) {
	for _, path := range glob(t, "testdata/timelines/*.txt") {
		for _, text := range regexp.MustCompile(`(?m)^== `).Split(read(t, path), -1)[1:] {
			name, body, _ := strings.Cut(text, "\n")
			t.Run(name, func(t *testing.T) { runCase(t, body) })
		}
	}
}

var monday = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

func runCase(t *testing.T, body string) {
	sections := regexp.MustCompile(`(?m)^-- `).Split(body, -1)
	config := file(t, "c.yaml", wholeConfig(sections[0]))
	heading, want, _ := strings.Cut(sections[len(sections)-1], "\n")
	if words, refused := strings.CutPrefix(heading, "refused"); refused {
		weir("", "check", "-c", config).expect(t, 1, strings.Fields(words)...)
		return
	}
	input := parseEvents(t, strings.TrimPrefix(sections[1], "in"))
	if words, says := strings.CutPrefix(heading, "says"); says {
		weir(captureOf(t, input), "replay", "-c", config).expect(t, 0, strings.Fields(words)...)
		return
	}
	expectTimeline(t, config, input, parseEvents(t, want), heading == "out ordered")
}

func expectTimeline(t *testing.T, config string, input, want []line, ordered bool) {
	t.Helper()
	got := weir(captureOf(t, input), "replay", "-c", config).expect(t, 0).lines(t)
	for i := 0; i < len(got) && !slices.ContainsFunc(want, func(l line) bool { return l.Retain == 1 }); i++ {
		got[i].Retain = 0
	}
	for i := 0; i < len(got) && !slices.ContainsFunc(want, func(l line) bool { return l.Broker != "" }); i++ {
		got[i].Broker = ""
	}
	if got, want := showEvents(got, ordered), showEvents(want, ordered); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func wholeConfig(text string) string {
	if strings.Contains(text, "pipelines:") {
		return text
	}
	for key, value := range map[string]string{"from": "in/#", "to": "out/{topic}"} {
		if !strings.Contains("\n"+text, "\n"+key+":") {
			text += key + ": " + value + "\n"
		}
	}
	return "pipelines:\n  - name: case" + strings.ReplaceAll("\n"+text, "\n", "\n    ")
}

func parseEvents(t *testing.T, text string) (events []line) {
	t.Helper()
	for row := range strings.Lines(strings.Trim(text, "\n")) {
		fields := append(strings.SplitN(strings.TrimSuffix(row, "\n"), " ", 3), "")
		event := line{At: parseWhen(t, fields[0]), Topic: strings.TrimLeft(fields[1], "!^"), Payload: strings.ReplaceAll(fields[2], "␀", "\x00")}
		marks := strings.TrimSuffix(fields[1], event.Topic)
		event.Retain = strings.Count(marks, "!")
		if strings.Contains(marks, "^") {
			event.Broker = "output_broker"
		}
		events = append(events, event)
	}
	return events
}

func parseWhen(t *testing.T, text string) time.Time {
	t.Helper()
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at
	}
	seconds, err := time.ParseDuration(text + "s")
	check(t, err)
	return monday.Add(seconds)
}

func showEvents(events []line, ordered bool) string {
	if !ordered {
		slices.SortStableFunc(events, func(a, b line) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Topic, b.Topic)) })
	}
	var text strings.Builder
	for _, e := range events {
		fmt.Fprintln(&text, e.At.Sub(monday), e.Broker, strings.Repeat("!", e.Retain)+e.Topic, e.Payload)
	}
	return text.String()
}
