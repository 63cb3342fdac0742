package capture

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"weir/message/jsonl"
	"weir/message/ref"
	"weir/message/topic"
)

var (
	wildcardEscaper = strings.NewReplacer("+", "%2B", "#", "%23")

	pointsThenComma = regexp.MustCompile(`^[-+]?\d{1,3}(\.\d{3})+,\d`)
	commasThenPoint = regexp.MustCompile(`^[-+]?\d{1,3}(,\d{3})+\.\d`)
	onePoint        = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}\.\d{3}(\D|$)`)
	oneComma        = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}(\D|$)`)
)

// series is the rows of a table that have one topic.
type series struct {
	topic   string
	columns map[string]*column
}

// column is how a series writes the numbers under one header.
type column struct {
	unit string
	// scaled says that the unit varies, as from 950 W to 1.2 kW, so that it cannot be dropped.
	scaled bool
	commas bool
	// pointed is the first value such as 1.234, and pointedLine its line.
	pointed     string
	pointedLine int
}

func newSeries(name, otherwise string) (*series, error) {
	s := &series{topic: wildcardEscaper.Replace(cmp.Or(name, otherwise)), columns: map[string]*column{}}
	if err := topic.CheckName(s.topic); err != nil {
		return nil, fmt.Errorf("the series %.80q cannot be a topic: %w", s.topic, err)
	}
	return s, nil
}

// cellNumber reads a number as Weir does, and also as spreadsheets write them.
func cellNumber(cell string, separator rune) (ref.Number, bool) {
	if number, ok := ref.ParseNumber(cell); ok || !strings.Contains(cell, ",") {
		return number, ok
	}
	switch {
	case pointsThenComma.MatchString(cell):
		return ref.ParseNumber(strings.NewReplacer(".", "", ",", ".").Replace(cell))
	case commasThenPoint.MatchString(cell):
		return ref.ParseNumber(strings.ReplaceAll(cell, ",", ""))
	case separator == ';':
		return ref.ParseNumber(strings.Replace(cell, ",", ".", 1))
	}
	return ref.Number{}, false
}

// learn notes how a row writes its numbers, and reports whether one could be thousands.
func (s *series) learn(h *header, cells []string, line int) (unclear bool) {
	for i, cell := range cells {
		number, ok := cellNumber(cell, h.separator)
		if !ok {
			unclear = unclear || (strings.Contains(cell, ",") && oneComma.MatchString(cell))
			continue
		}
		c := s.columns[h.name(i)]
		if c == nil {
			c = &column{unit: number.Unit()}
			s.columns[h.name(i)] = c
		}
		c.scaled = c.scaled || c.unit != number.Unit()
		c.commas = c.commas || (strings.Contains(cell, ",") && !commasThenPoint.MatchString(cell))
		if c.pointed == "" && h.separator != ',' && onePoint.MatchString(cell) && !pointsThenComma.MatchString(cell) {
			c.pointed, c.pointedLine = cell, line
		}
	}
	return unclear
}

func (s *series) checkPoints() error {
	for _, name := range slices.Sorted(maps.Keys(s.columns)) {
		if c := s.columns[name]; c.commas && c.pointed != "" {
			return fmt.Errorf("line %d: %.60q is ambiguous, since %.60q also has decimal commas; export numbers without thousands separators",
				c.pointedLine, c.pointed, name)
		}
	}
	return nil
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
		needsUnit := ok && number.Unit() != "" && (s.columns[h.name(i)].scaled || strings.Contains(number.Unit(), " "))
		if !ok || needsUnit || i == h.seriesColumn || isCode(cell) {
			payload = jsonl.AppendString(payload, cell)
		} else {
			payload = append(payload, number.String()...)
		}
	}
	return append(payload, '}')
}

// isCode tells digits such as 007, whose zeros are part of a name.
func isCode(cell string) bool {
	return len(cell) > 1 && cell[0] == '0' && strings.Trim(cell, "0123456789") == ""
}
