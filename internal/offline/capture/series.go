package capture

import (
	"cmp"
	"fmt"
	"strings"

	"weir/message/jsonl"
	"weir/message/topic"
)

// severalUnits marks a column whose unit varies, as from 950 W to 1.2 kW, and so cannot be dropped.
const severalUnits = "\x00"

var wildcardEscaper = strings.NewReplacer("+", "%2B", "#", "%23")

// series is the rows of a table that have one topic.
type series struct {
	topic string
	// units holds the unit of the numbers under each header.
	units map[string]string
}

func newSeries(name, otherwise string) (*series, error) {
	s := &series{topic: wildcardEscaper.Replace(cmp.Or(name, otherwise)), units: map[string]string{}}
	if err := topic.CheckName(s.topic); err != nil {
		return nil, fmt.Errorf("the series %.80q cannot be a topic: %w", s.topic, err)
	}
	return s, nil
}

// learn notes how a row writes its numbers.
func (s *series) learn(h *header, cells []string, line int, style *numberStyle) {
	for i, cell := range cells {
		number, ok := cellNumber(cell, h.separator)
		if i != h.timeColumn {
			style.learn(h.name(i), cell, ok, line)
		}
		if !ok {
			continue
		}
		if unit, known := s.units[h.name(i)]; !known {
			s.units[h.name(i)] = number.Unit()
		} else if unit != number.Unit() {
			s.units[h.name(i)] = severalUnits
		}
	}
}

// appendPayload appends the JSON object of a row that learn has seen.
func (s *series) appendPayload(payload []byte, h *header, cells []string) []byte {
	opening := byte('{')
	for i, cell := range cells {
		if cell == "" {
			continue
		}
		payload = append(jsonl.AppendString(append(payload, opening), h.name(i)), ':')
		opening = ','
		number, ok := cellNumber(cell, h.separator)
		// What has several words after its number is a phrase.
		needsUnit := ok && number.Unit() != "" && (s.units[h.name(i)] == severalUnits || strings.Contains(number.Unit(), " "))
		if !ok || needsUnit || i == h.seriesColumn || isCode(cell) {
			payload = jsonl.AppendString(payload, cell)
		} else {
			payload = append(payload, number.String()...)
		}
	}
	return append(payload, '}')
}
