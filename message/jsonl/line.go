// Package jsonl writes messages one to a line, as JSON in the form that
// mosquitto_sub -F %j prints. Such lines make a capture.
package jsonl

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"weir/message"
)

// Line is a capture line being written. End completes it.
type Line []byte

// Begin appends the fields that every line has.
func (l Line) Begin(at time.Time, topic string) Line {
	l = append(l, `{"tst":"`...)
	l = append(at.UTC().AppendFormat(l, time.RFC3339Nano), '"')
	return l.Text("topic", topic)
}

// Delivery appends all the fields of a message as a broker delivered it.
func (l Line) Delivery(at time.Time, m *message.Incoming) Line {
	return l.Begin(at, m.Topic).flags(m.QoS, m.Retained).Payload(m.Payload)
}

// Publication appends all the fields of a published message.
func (l Line) Publication(at time.Time, m *message.Outgoing) Line {
	return l.Begin(at, m.Topic).flags(m.QoS, m.Retain).Payload(m.Payload).Text("pipeline", m.Pipeline)
}

func (l Line) flags(qos byte, retain bool) Line {
	l = l.Number("qos", int(qos))
	if retain {
		return l.Number("retain", 1)
	}
	return l.Number("retain", 0)
}

// Payload appends payload, or payload_base64 for one that is not plain text: UTF-8
// without control characters other than tabs and line ends.
func (l Line) Payload(payload string) Line {
	if utf8.ValidString(payload) && !strings.ContainsFunc(payload, isUnprintable) {
		return l.Text("payload", payload)
	}
	l = append(l.key("payload_base64"), '"')
	return append(base64.StdEncoding.AppendEncode(l, []byte(payload)), '"')
}

func isUnprintable(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r' }

// Number appends a field.
func (l Line) Number(key string, value int) Line {
	return strconv.AppendInt(l.key(key), int64(value), 10)
}

// Text appends a field.
func (l Line) Text(key, value string) Line { return AppendString(l.key(key), value) }

// AppendString appends text as a JSON string, and escapes no more than it must.
func AppendString(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ' || c == 0x7F:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xF])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

func (l Line) key(key string) Line { return append(append(append(l, ',', '"'), key...), '"', ':') }

// End closes the line.
func (l Line) End() Line { return append(l, '}', '\n') }
