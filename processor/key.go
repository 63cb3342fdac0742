package processor

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"weir/message"
	"weir/message/ref"
	"weir/processor/step"
)

// Key is one item of group_by. It has either Field or NamesIn.
type Key struct {
	Field    *ref.Key `json:"field,omitempty"`
	Optional bool     `json:"optional,omitempty"`
	// NamesIn stands for the set of field names under it.
	NamesIn *ref.Reference `json:"names_in,omitempty"`
}

// ByTopic returns the default group_by.
func ByTopic() []Key {
	field, _ := ref.ParseKey("topic") // which is a reference
	return []Key{{Field: &field}}
}

// String describes the item in plain words.
func (k Key) String() string {
	switch {
	case k.NamesIn != nil:
		return "the set of field names in " + k.NamesIn.String()
	case k.Optional:
		return k.Field.String() + " (if present)"
	}
	return k.Field.String()
}

func (k *Key) append(key []byte, fields *ref.Reader, m *message.Message) ([]byte, ref.Fault) {
	if k.NamesIn != nil {
		return strconv.AppendUint(append(key, "names "...), uint64(fields.Value(k.NamesIn, m).NamesDigest()), 36), ref.Fault{}
	}
	return k.Field.AppendText(key, fields, m)
}

func (k *Key) needs() []step.Need {
	switch {
	case k.NamesIn != nil:
		return step.NeedEach(step.AnyValue, *k.NamesIn)
	case k.Optional:
		return step.NeedEach(step.RightSpelling, k.Field.References()...)
	}
	return step.NeedEach(step.AnyValue, k.Field.Required()...)
}

// keyer makes a group's key from a message. A lone required item is its own text.
// Otherwise each item's text is followed by its length, so lists never collide.
type keyer []Key

const (
	lengthSize   = 4
	absentLength = math.MaxUint32
)

func (k keyer) plain() bool { return len(k) == 1 && !k[0].Optional }

func (k keyer) append(key []byte, fields *ref.Reader, m *message.Message) ([]byte, ref.Fault) {
	if k.plain() {
		return k[0].append(key, fields, m)
	}
	for i := range k {
		longer, fault := k[i].append(key, fields, m)
		switch {
		case !fault.Failed():
			key = binary.LittleEndian.AppendUint32(longer, uint32(len(longer)-len(key)))
		case k[i].Optional:
			key = binary.LittleEndian.AppendUint32(key, absentLength)
		default:
			return key, fault
		}
	}
	return key, ref.Fault{}
}

// label returns a key for people to read.
func (k keyer) label(key string) string {
	if k.plain() {
		return key
	}
	var items []string
	for len(key) >= lengthSize {
		end := len(key) - lengthSize
		length := binary.LittleEndian.Uint32([]byte(key[end:]))
		key = key[:end]
		if length <= uint32(end) {
			start := end - int(length)
			items, key = append(items, key[start:]), key[:start]
		}
	}
	slices.Reverse(items)
	return strings.Join(items, ", ")
}
