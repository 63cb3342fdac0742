// Package wire encodes the values that Weir stores: varints, strings with their
// length in front, and messages.
package wire

import (
	"encoding/binary"
	"errors"

	"weir/message"
	"weir/message/clock"
)

// ErrMalformed reports bytes that no Encoder wrote.
var ErrMalformed = errors.New("malformed entry")

// Encoder appends values to Bytes.
type Encoder struct{ Bytes []byte }

// Uint appends v.
func (e *Encoder) Uint(v uint64) { e.Bytes = binary.AppendUvarint(e.Bytes, v) }

// Int appends v.
func (e *Encoder) Int(v int64) { e.Bytes = binary.AppendVarint(e.Bytes, v) }

// Fixed appends v in 8 bytes.
func (e *Encoder) Fixed(v uint64) { e.Bytes = binary.LittleEndian.AppendUint64(e.Bytes, v) }

// Len appends the length of a list.
func (e *Encoder) Len(n int) { e.Uint(uint64(n)) }

// Bool appends v.
func (e *Encoder) Bool(v bool) {
	if v {
		e.Uint(1)
	} else {
		e.Uint(0)
	}
}

// Text appends any bytes.
func (e *Encoder) Text(s string) {
	e.Len(len(s))
	e.Bytes = append(e.Bytes, s...)
}

// Block is Text for bytes.
func (e *Encoder) Block(b []byte) {
	e.Len(len(b))
	e.Bytes = append(e.Bytes, b...)
}

// Message appends m.
func (e *Encoder) Message(m message.Message) {
	e.Text(m.Topic)
	e.Text(m.Payload)
	p := m.Properties
	e.Bool(p != nil)
	if p == nil {
		return
	}
	e.Text(p.ContentType)
	e.Text(p.ResponseTopic)
	e.Text(p.CorrelationData)
	e.Bool(p.UTF8)
	e.Int(int64(p.Expires))
	e.Len(len(p.User))
	for _, u := range p.User {
		e.Text(u.Name)
		e.Text(u.Value)
	}
}

// Decoder reads what an Encoder wrote. After the first fault every read returns
// a zero value, so callers check Err once.
type Decoder struct {
	rest []byte
	err  error
}

// NewDecoder reads from data, to which no decoded value refers.
func NewDecoder(data []byte) *Decoder { return &Decoder{rest: data} }

// Err returns the first fault.
func (d *Decoder) Err() error { return d.err }

// More reports whether bytes remain.
func (d *Decoder) More() bool { return len(d.rest) > 0 }

// Fail records a fault and ends decoding.
func (d *Decoder) Fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.rest = nil
}

// Uint reads an unsigned number.
func (d *Decoder) Uint() uint64 {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.Fail(ErrMalformed)
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

// Int reads a signed number.
func (d *Decoder) Int() int64 {
	zigzag := d.Uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Fixed reads a number of 8 bytes.
func (d *Decoder) Fixed() uint64 {
	if len(d.rest) < 8 {
		d.Fail(ErrMalformed)
		return 0
	}
	v := binary.LittleEndian.Uint64(d.rest)
	d.rest = d.rest[8:]
	return v
}

// Len reads the length of a list whose items take at least a byte each.
func (d *Decoder) Len() int {
	n := d.Uint()
	if n > uint64(len(d.rest)) {
		d.Fail(ErrMalformed)
		return 0
	}
	return int(n)
}

// Bool reads a flag.
func (d *Decoder) Bool() bool { return d.Uint() != 0 }

// Text reads a string.
func (d *Decoder) Text() string { return string(d.Block()) }

// Block reads what Text or Block wrote. It shares memory with the decoder's data.
func (d *Decoder) Block() []byte {
	n := d.Len()
	block := d.rest[:n]
	d.rest = d.rest[n:]
	return block
}

// Message reads a message.
func (d *Decoder) Message() message.Message {
	m := message.Message{Topic: d.Text(), Payload: d.Text()}
	if !d.Bool() {
		return m
	}
	m.Properties = &message.Properties{
		ContentType:     d.Text(),
		ResponseTopic:   d.Text(),
		CorrelationData: d.Text(),
		UTF8:            d.Bool(),
		Expires:         clock.Steady(d.Int()),
	}
	for range d.Len() {
		m.Properties.User = append(m.Properties.User, message.UserProperty{Name: d.Text(), Value: d.Text()})
	}
	return m
}

// Rest returns all that remains, which shares memory with the decoder's data.
func (d *Decoder) Rest() []byte {
	rest := d.rest
	d.rest = nil
	return rest
}
