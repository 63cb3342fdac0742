package processor

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"weir/config"
	"weir/message"
	"weir/message/ref"
)

// keyer makes a group's key from a message. A lone required item is its own text.
// Otherwise each item's text is followed by its length, so lists never collide.
type keyer []keyItem

type keyItem struct {
	template ref.Template
	optional bool
}

const (
	lengthSize   = 4
	absentLength = math.MaxUint32
)

func newKeyer(keys []config.Key) (keyer, error) {
	k := make(keyer, len(keys))
	for i, key := range keys {
		template, err := ref.ParseKey(key.Field)
		if err != nil {
			return nil, err
		}
		k[i] = keyItem{template, key.Optional}
	}
	return k, nil
}

func (k keyer) plain() bool { return len(k) == 1 && !k[0].optional }

func (k keyer) append(key []byte, m *message.Message) ([]byte, ref.Fault) {
	if k.plain() {
		return k[0].template.AppendText(key, nil, m)
	}
	for i := range k {
		longer, fault := k[i].template.AppendText(key, nil, m)
		switch {
		case !fault.Failed():
			key = binary.LittleEndian.AppendUint32(longer, uint32(len(longer)-len(key)))
		case k[i].optional:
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
		if key = key[:end]; length != absentLength {
			start := end - int(length)
			items, key = append(items, key[start:]), key[:start]
		}
	}
	slices.Reverse(items)
	return strings.Join(items, ", ")
}
