package capture_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"weir/internal/offline/capture"
	"weir/message"
	"weir/message/jsonl"
)

func first(text string) (capture.Record, error) {
	return capture.NewReader(strings.NewReader(text)).Read()
}

func TestTimes(t *testing.T) {
	want := time.Date(2026, 12, 31, 6, 43, 41, 460397000, time.UTC)
	for _, stamp := range []string{
		`"2026-12-31T07:43:41.460397Z+0100"`, `"2026-12-31T01:13:41.460397Z-0530"`, `"2026-12-31T07:43:41.460397+0100"`,
		`"2026-12-31T06:43:41.460397Z"`, `"2026-12-31t06:43:41.460397z"`, `"2026-12-31 07:43:41.460397+01:00"`,
		`1798699421.460397`, `"1798699421.460397"`, `1.798699421460397e9`,
	} {
		if record, err := first(`{"tst":` + stamp + `,"topic":"a","payload":""}`); err != nil || !record.At.Equal(want) {
			t.Errorf("%s is %v, %v", stamp, record.At.UTC(), err)
		}
	}
}

func TestPayloads(t *testing.T) {
	for text, want := range map[string]string{
		`null`: "", `"a\n\u00e9\"\\\/"`: "a\né\"\\/", `"\ud83d\ude00"`: "😀", `{"a": 1.50}`: `{"a": 1.50}`, `[1, 2]`: "[1, 2]", `1.50`: "1.50", `true`: "true",
	} {
		if record, err := first(`{"payload":` + text + `,"tst":0,"topic":"a"}`); err != nil || record.Payload != want {
			t.Errorf("%s is %q, %v", text, record.Payload, err)
		}
	}
}

// readAll returns a line for each record, then the notes or the error.
func readAll(reader *capture.Reader) string {
	var lines []string
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return strings.Join(append(lines, reader.Notes()...), "\n")
		}
		if err != nil {
			return "error: " + err.Error()
		}
		lines = append(lines, fmt.Sprint(record.At.UTC().Format("15:04:05.999"), " ", record.Topic, " ", record.Payload))
	}
}

func TestFlawsThatDoNotStopTheReadingAreNoted(t *testing.T) {
	const good, read = `{"tst":100,"topic":"a","payloadlen":2,"payload":"é"}` + "\n", "00:01:40 a é\n"
	for text, want := range map[string]string{
		good + "\n\r\n" + good: read + read + "2 lines (from line 2) are blank: ",
		good + `{"tst":100,"topic":"a","payloadlen":5,"payload":"é"}`:  read + read + "1 line (line 2) is cut short: ",
		good + `{"tst":5,"topic":"a","payload":"é"}`:                   read + read + "1 line (line 2) is out of order: ",
		good + `{"tst":100,"topic":"a","pay`:                           read + "The last line is cut off",
		good + `{"tst":100,"topic":"a","payload":{"a":1}` + "\x00\x00": read + "The last line is cut off",
		good + `{"tst":100,"topic":"a","pay` + "\n" + good:             "error: line 2: it is not one whole JSON object",
		good + `{tst}`: "error: line 2: it is not one whole JSON object",
	} {
		if got := readAll(capture.NewReader(strings.NewReader(text))); !strings.HasPrefix(got, want) {
			t.Errorf("%q gives\n%s\nwant\n%s", text, got, want)
		}
	}
}

func TestSoundLinesNeedNoNote(t *testing.T) {
	text := `{"tst":9,"topic":"a","payloadlen":8,"payload":{"a":1}}` + "\n\uFEFF" + `{"TST":8,"Topic":"a","payloadlen":2,"payload_base64":"YQA="}`
	if got, want := readAll(capture.NewReader(strings.NewReader(text))), "00:00:09 a {\"a\":1}\n00:00:09 a a\x00"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTimeNeverGoesBack(t *testing.T) {
	reader := capture.NewReader(strings.NewReader(`{"tst":9,"topic":"a","payload":1}` + "\n" + `{"tst":5,"topic":"a","payload":2}`))
	for range 2 {
		if record, err := reader.Read(); err != nil || record.At.Unix() != 9 {
			t.Errorf("%+v, %v", record, err)
		}
	}
}

func TestBadLinesSayWhatIsWrong(t *testing.T) {
	for line, want := range map[string]string{
		`{"tst":1,"topic":"a","payload_base64":"?"}`:                 "payload_base64: illegal",
		`{"tst":1,"topic":"a","payload":"x`:                          "not one whole JSON object",
		`{"tst":1,"topic":"a","payload":1}{}`:                        "not one whole JSON object",
		`{"a":` + strings.Repeat("[", 10<<20):                        "not one whole JSON object",
		`{"topic":"a","payload":1}`:                                  "tst is missing",
		`{"tst":1,"payload":1}`:                                      "topic is missing",
		`{"tst":1,"topic":"a"}`:                                      "payload is missing",
		`{"tst":1,"topic":7,"payload":1}`:                            "topic is not a string",
		`{"tst":1,"topic":"a/#","payload":1}`:                        `"a/#" is not valid`,
		`{"tst":1798699421460,"topic":"a","payload":1}`:              "not milliseconds",
		`{"tst":"2026-12-31T07:43:41","topic":"a","payload":1}`:      "no time with a zone",
		`{"tst":"9999-12-31T07:43:41Z","topic":"a","payload":1}`:     "not from 1970 to 2199",
		`{"payload":"` + strings.Repeat("x", capture.MaxLine) + `"}`: "longer than 64 MiB",
	} {
		if _, err := first("\r\n\n" + line + "\n"); err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: %v, want %q", line, err, want)
		}
	}
}

// FuzzReader checks that whatever can be read can be written and read back the same.
func FuzzReader(f *testing.F) {
	f.Add(`{"tst":"2026-12-31T07:43:41.460397Z+0100","topic":"a/b","qos":0,"retain":1,"payloadlen":7,"payload":"{\"x\":1}"}`)
	f.Add("{\"tst\":1e3,\"topic\":\"\\u00e9\",\"payload\":[\"\xff\"]}")
	f.Fuzz(func(t *testing.T, text string) {
		record, err := first(text)
		if err != nil {
			return
		}
		line := jsonl.Line{}.Publication(record.At, &message.Outgoing{Message: record.Message, QoS: record.QoS, Retain: record.Retained}).Text("broker", record.From.String()).End()
		if again, err := first(string(line)); err != nil || !again.At.Equal(record.At) || again.Incoming != record.Incoming {
			t.Errorf("%+v is written as %s and read as %+v, %v", record, line, again, err)
		}
	})
}
