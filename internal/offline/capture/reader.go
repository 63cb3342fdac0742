// Package capture reads messages one to a line, in the form that
// mosquitto_sub -F %j prints.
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
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"weir/message"
	"weir/message/topic"
)

// MaxLine is the longest line that a Reader takes, in bytes.
const MaxLine = 64 << 20

// Record is one line of a capture.
type Record struct {
	At time.Time
	message.Incoming
}

// Reader streams a capture. Its records never go back in time.
type Reader struct {
	source *bufio.Reader
	line   []byte
	number int
	latest time.Time
}

// NewReader reads a capture from source.
func NewReader(source io.Reader) *Reader {
	source = bufio.NewReaderSize(source, 256<<10) // the decoder reads only 4 KiB at a time
	return &Reader{source: bufio.NewReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))}
}

// Read returns the next record, or io.EOF. Any other error names its line.
func (r *Reader) Read() (Record, error) {
	line, err := r.nextLine()
	if errors.Is(err, io.EOF) {
		return Record{}, io.EOF
	}
	var record Record
	if err == nil {
		record, err = parseLine(line)
	}
	if err != nil {
		return record, fmt.Errorf("line %d: %w", r.number, err)
	}
	if record.At.Before(r.latest) {
		record.At = r.latest
	}
	r.latest = record.At
	return record, nil
}

// nextLine skips blank lines. A bufio.Scanner would search a long line anew after each read.
func (r *Reader) nextLine() ([]byte, error) {
	for {
		r.number++
		r.line = r.line[:0]
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) {
			var piece []byte
			piece, err = r.source.ReadSlice('\n')
			if r.line = append(r.line, piece...); len(r.line) > MaxLine {
				return nil, fmt.Errorf("it is longer than %d MiB", MaxLine>>20)
			}
		}
		if line := bytes.TrimSpace(r.line); len(line) > 0 && (err == nil || errors.Is(err, io.EOF)) {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func parseLine(line []byte) (record Record, err error) {
	if line[0] != '{' || !isJSON(line) {
		return record, errors.New("it is not one whole JSON object; make captures with mosquitto_sub -F %j")
	}
	// gjson, unlike encoding/json, leaves bytes that are not UTF-8 as they are.
	var stamp, name, payload, encoded, retain gjson.Result
	gjson.Parse(string(line)).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "tst":
			stamp = value
		case "topic":
			name = value
		case "payload":
			payload = value
		case "payload_base64":
			encoded = value
		case "retain":
			retain = value
		}
		return true
	})
	switch {
	case !stamp.Exists():
		return record, missing("tst")
	case !name.Exists():
		return record, missing("topic")
	case !payload.Exists() && !encoded.Exists():
		return record, missing("payload")
	case name.Type != gjson.String:
		return record, errors.New("topic is not a string")
	}
	if err := topic.CheckName(name.Str); err != nil {
		return record, fmt.Errorf("topic %.80q is not valid: %w", name.Str, err)
	}
	// Without the copies, a held message would keep its whole line alive.
	record.Topic, record.Payload, record.Retained = strings.Clone(name.Str), strings.Clone(text(payload)), retain.Bool()
	if encoded.Exists() {
		decoded, err := base64.StdEncoding.DecodeString(text(encoded))
		if err != nil {
			return record, fmt.Errorf("payload_base64: %w", err)
		}
		record.Payload = string(decoded)
	}
	record.At, err = parseTime(text(stamp))
	return record, err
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
