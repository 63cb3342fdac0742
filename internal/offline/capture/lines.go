package capture

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"weir/message"
	"weir/message/clock"
	"weir/message/topic"
)

const (
	// MaxLine is the longest JSON line that a Reader takes, in bytes.
	MaxLine = 64 << 20
	// maxJitter is how far back in time a line may go without a note.
	maxJitter = 10 * time.Second
)

var errNotAnObject = errors.New("it is not one whole JSON object; make captures with weir record or mosquitto_sub -F %j")

// jsonLines streams a capture that has one JSON object a line.
type jsonLines struct {
	source *bufio.Reader
	line   []byte
	number int
	latest time.Time

	blank, cut, backwards tally
	cutOff                bool
}

// NewReader streams JSON lines from source.
func NewReader(source io.Reader) *Reader {
	r := &Reader{source: source}
	r.form = &jsonLines{source: bufio.NewReader(r.text())}
	return r
}

func (j *jsonLines) next() (Record, error) {
	line, err := j.nextLine()
	if errors.Is(err, io.EOF) {
		return Record{}, io.EOF
	}
	var record Record
	if err == nil {
		record, err = j.parse(line)
	}
	if errors.Is(err, errNotAnObject) && line[0] == '{' && !bytes.HasSuffix(j.line, []byte("\n")) && endsEarly(line) {
		j.cutOff = true
		return Record{}, io.EOF
	}
	if err != nil {
		return record, fmt.Errorf("line %d: %w", j.number, err)
	}
	if behind := j.latest.Sub(record.At); behind > 0 {
		record.At = j.latest
		if behind > maxJitter {
			j.backwards.add(j.number)
		}
	}
	j.latest = record.At
	return record, nil
}

func (j *jsonLines) notes() []string {
	notes := j.cut.describe(nil, "cut short: mosquitto_sub ends a payload at its first NUL. weir record keeps every byte.")
	notes = j.blank.describe(notes, "blank: mosquitto_sub -F %J leaves one for each payload that is not JSON. weir record keeps them all.")
	notes = j.backwards.describe(notes, "out of order: time runs backwards there, so such a line counts at the latest time before it. "+
		"Sort the capture by time.")
	if j.cutOff {
		notes = append(notes, cutOffNote)
	}
	return notes
}

func (j *jsonLines) close() {}

// nextLine skips blank lines.
func (j *jsonLines) nextLine() (_ []byte, err error) {
	for {
		j.number++
		j.line, err = appendLine(j.line[:0], j.source)
		// Captures that were joined have a byte order mark each, and a power cut leaves NULs.
		line := bytes.Trim(j.line, " \t\r\n\x00\uFEFF")
		if len(line) > 0 && (err == nil || errors.Is(err, io.EOF)) {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
		j.blank.add(j.number)
	}
}

func (j *jsonLines) parse(line []byte) (record Record, err error) {
	if line[0] != '{' || !isJSON(line) {
		return record, errNotAnObject
	}
	keys := readKeys(string(line))
	if err := keys.check(); err != nil {
		return record, err
	}
	// Without the copy, a remembered topic would keep its whole line alive.
	record.Topic, record.Payload = strings.Clone(keys.topic.Str), text(keys.payload)
	record.Retained = keys.retain.Bool()
	if record.From, err = parseSide(keys.broker); err != nil {
		return record, err
	}
	if keys.qos.Type == gjson.Null || keys.qos.Int() > 0 {
		record.QoS = 1
	}
	if keys.base64.Exists() {
		decoded, err := base64.StdEncoding.DecodeString(text(keys.base64))
		if err != nil {
			return record, fmt.Errorf("payload_base64: %w", err)
		}
		record.Payload = string(decoded)
	}
	if keys.payload.Type == gjson.String && keys.length.Int() > int64(len(record.Payload)) {
		j.cut.add(j.number)
	}
	record.At, err = parseStamp(text(keys.stamp))
	return record, err
}

// lineKeys are the values of a line that count.
type lineKeys struct{ stamp, topic, payload, base64, length, retain, qos, broker gjson.Result }

// readKeys uses gjson, which unlike encoding/json leaves bytes that are not UTF-8 as they are.
func readKeys(line string) (keys lineKeys) {
	gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
		switch strings.ToLower(key.Str) {
		case "tst":
			keys.stamp = value
		case "topic":
			keys.topic = value
		case "payload":
			keys.payload = value
		case "payload_base64":
			keys.base64 = value
		case "payloadlen":
			keys.length = value
		case "retain":
			keys.retain = value
		case "qos":
			keys.qos = value
		case "broker":
			keys.broker = value
		}
		return true
	})
	return keys
}

func (k *lineKeys) check() error {
	switch {
	case !k.stamp.Exists():
		return missing("tst")
	case !k.topic.Exists():
		return missing("topic")
	case !k.payload.Exists() && !k.base64.Exists():
		return missing("payload")
	case k.base64.Exists() && text(k.payload) != "":
		return errors.New("it has both payload and payload_base64; keep one")
	case k.topic.Type != gjson.String:
		return errors.New("topic is not a string")
	}
	if err := topic.CheckName(k.topic.Str); err != nil {
		return fmt.Errorf("topic %.80q is not valid: %w", k.topic.Str, err)
	}
	return nil
}

// endsEarly reports whether line is the start of a JSON value.
func endsEarly(line []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// isJSON prefers gjson, which is three times as fast, but recurses without a limit.
func isJSON(line []byte) bool {
	const maxRecursion = 8 << 10
	if len(line) <= maxRecursion {
		return gjson.ValidBytes(line)
	}
	return json.Valid(line)
}

func missing(key string) error {
	return fmt.Errorf("%s is missing; a line needs tst, topic and payload", key)
}

func text(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

// parseSide reads the broker of a JSON line, which may be missing or null.
func parseSide(value gjson.Result) (message.Side, error) {
	for _, side := range message.Sides {
		if value.Type == gjson.Null || strings.EqualFold(value.Str, side.String()) {
			return side, nil
		}
	}
	return message.Broker, fmt.Errorf(`broker %.60q is unknown; write "broker" or "output_broker", or leave it out`, text(value))
}

// parseStamp reads the tst of a JSON line: a date with an offset, or Unix seconds.
func parseStamp(text string) (time.Time, error) {
	if at, ok := clock.ParseTime(text, nil, time.Second); ok {
		return at, nil
	}
	if _, ok := clock.ParseTime(text, nil, 0); ok {
		return time.Time{}, fmt.Errorf("tst %s is not from 1970 to 2199; a number counts seconds, not milliseconds", text)
	}
	return time.Time{}, fmt.Errorf("tst %.60q is no time with a zone, or not from 1970 to 2199; write 2026-01-05T12:00:00Z or Unix seconds", text)
}
