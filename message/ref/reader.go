package ref

import (
	"unique"

	"weir/message"
)

// Reader remembers the fields that it has found in the payload last shown to it,
// so that each is looked for once however many steps and pipelines want it. A nil
// Reader remembers nothing.
type Reader struct {
	payload string
	found   []foundField
}

type foundField struct {
	id    unique.Handle[string]
	value Value
}

// Value returns what r refers to in m.
func (reader *Reader) Value(r *Reference, m *message.Message) Value {
	switch {
	case r.source != jsonField:
		return r.outsideJSON(m)
	case reader == nil:
		return r.path.find(m.Payload)
	case reader.payload != m.Payload:
		reader.Reset()
		reader.payload = m.Payload
	}
	for i := range reader.found {
		if reader.found[i].id == r.id {
			return reader.found[i].value
		}
	}
	value := r.path.find(m.Payload)
	reader.found = append(reader.found, foundField{r.id, value})
	return value
}

// Text returns a single value as text: a string's contents, a number or boolean as
// it was written, or the whole payload. The result may share memory with m.
func (reader *Reader) Text(r *Reference, m *message.Message) (string, Fault) {
	if r.source == wholePayload {
		return m.Payload, Fault{}
	}
	var cause *Cause
	switch value := reader.Value(r, m); {
	case value.Nested():
		cause = NotScalar
	case value.Kind == Nothing:
		cause = Null
	case value.Kind != Absent:
		return value.Text, Fault{}
	case r.source != jsonField:
		cause = NoLevel
	case IsJSON(m.Payload):
		cause = Missing
	default:
		cause = NotJSON
	}
	return "", Fault{Subject: r.text, Cause: cause}
}

// Reset lets go of the last payload.
func (reader *Reader) Reset() {
	clear(reader.found)
	reader.payload, reader.found = "", reader.found[:0]
}
