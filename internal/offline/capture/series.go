package capture

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"weir/message/jsonl"
	"weir/message/topic"
)

// several marks a column whose unit varies, as from 950 W to 1.2 kW, and so cannot be
// dropped, and a name under which a series fills more than one column.
const several = "\x00"

var wildcardEscaper = strings.NewReplacer("+", "%2B", "#", "%23")

// series is the rows of a table that have one topic.
type series struct {
	topic string
	// units holds the unit of the numbers under each key.
	units map[string]string
	// keys holds, for a name that the header repeats, the key of the column that the series fills.
	keys map[string]string
	pace pace
}

func newSeries(name, otherwise string) (*series, error) {
	s := &series{topic: wildcardEscaper.Replace(cmp.Or(name, otherwise)), units: map[string]string{}, keys: map[string]string{}}
	if err := topic.CheckName(s.topic); err != nil {
		return nil, fmt.Errorf("the series %.80q cannot be a topic: %w", s.topic, err)
	}
	return s, nil
}

// learn notes which columns a row fills, and how it writes its numbers.
func (s *series) learn(h *header, r row, style *numberStyle) {
	for i, cell := range r.cells {
		if cell == "" {
			continue
		}
		key := h.key(i)
		if name := cellAt(h.names, i); h.isRepeated[name] {
			noteValue(s.keys, name, key)
		}
		if i == h.time.main || i == h.time.timeOfDay {
			continue
		}
		number, ok := cellNumber(cell, h.separator)
		style.learn(key, cell, ok, r.line)
		if ok {
			noteValue(s.units, key, number.Unit())
		}
	}
}

// noteValue keeps the one value that a key has had, or several.
func noteValue(values map[string]string, key, value string) {
	if earlier, known := values[key]; !known {
		values[key] = value
	} else if earlier != value {
		values[key] = several
	}
}

// appendPayload appends the JSON object of a row that learn has seen.
func (s *series) appendPayload(payload []byte, h *header, cells []string) []byte {
	opening := byte('{')
	for i, cell := range cells {
		if cell == "" {
			continue
		}
		key := h.key(i)
		field := key
		if name := cellAt(h.names, i); h.isRepeated[name] && s.keys[name] != several {
			field = name
		}
		payload = append(jsonl.AppendString(append(payload, opening), field), ':')
		opening = ','
		number, ok := cellNumber(cell, h.separator)
		// What has several words after its number is a phrase.
		needsUnit := ok && number.Unit() != "" && (s.units[key] == several || strings.Contains(number.Unit(), " "))
		if !ok || needsUnit || slices.Contains(h.series, i) || isCode(cell) {
			payload = jsonl.AppendString(payload, cell)
		} else {
			payload = append(payload, number.String()...)
		}
	}
	return append(payload, '}')
}
