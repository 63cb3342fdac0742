package capture

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"weir/message/ref"
)

var (
	pointsThenComma = regexp.MustCompile(`^[-+]?\d{1,3}(\.\d{3})+,\d`)
	commasThenPoint = regexp.MustCompile(`^[-+]?\d{1,3}(,\d{3})+\.\d`)
	spacedThousands = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([ '\x{A0}\x{202F}]\d{3})+\b`)
	onePoint        = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}\.\d{3}(\D|$)`)
	oneComma        = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}(\D|$)`)

	spaceRemover = strings.NewReplacer(" ", "", "'", "", "\u00A0", "", "\u202F", "")
)

// cellNumber reads a number as Weir does, and also as spreadsheets write them.
func cellNumber(cell string, separator rune) (ref.Number, bool) {
	if number, ok := ref.ParseNumber(cell); ok {
		return number, true
	}
	if !strings.ContainsAny(cell, ", '\u00A0\u202F\u2212") {
		return ref.Number{}, false // it has no mark that the patterns below would take out
	}
	cell = strings.Replace(cell, "\u2212", "-", 1)
	if whole := spacedThousands.FindString(cell); whole != "" {
		cell = spaceRemover.Replace(whole) + cell[len(whole):]
	}
	switch {
	case !strings.Contains(cell, ","):
	case commasThenPoint.MatchString(cell):
		cell = strings.ReplaceAll(cell, ",", "")
	case pointsThenComma.MatchString(cell):
		cell = strings.Replace(strings.ReplaceAll(cell, ".", ""), ",", ".", 1)
	case separator == ';':
		cell = strings.Replace(cell, ",", ".", 1)
	}
	return ref.ParseNumber(cell)
}

// isCode tells digits such as 007, whose zeros are part of a name.
func isCode(cell string) bool {
	return len(cell) > 1 && cell[0] == '0' && strings.Trim(cell, "0123456789") == ""
}

// numberStyle finds the numbers of a table that can be read in two ways.
type numberStyle struct {
	// thousands are lines with a value such as 1,234 that was left as text.
	thousands     tally
	decimalCommas bool
	// decimalPoints holds the columns where a point is seen to be a decimal point.
	decimalPoints map[string]bool
	// doubts holds the first value such as 1.234 of each column.
	doubts []doubt
}

type doubt struct {
	column, cell string
	line         int
}

func (n *numberStyle) learn(column, cell string, isNumber bool, line int) {
	comma := strings.LastIndexByte(cell, ',')
	switch point := strings.LastIndexByte(cell, '.'); {
	case !isNumber:
		if comma >= 0 && oneComma.MatchString(cell) {
			n.thousands.add(line)
		}
	case comma > point:
		n.decimalCommas = true
	case point < 0 || n.decimalPoints[column]:
	case !onePoint.MatchString(cell):
		n.decimalPoints[column] = true
	case !slices.ContainsFunc(n.doubts, func(d doubt) bool { return d.column == column }):
		n.doubts = append(n.doubts, doubt{column, cell, line})
	}
}

// check refuses a point that may separate thousands.
func (n *numberStyle) check() error {
	for _, d := range n.doubts {
		if n.decimalCommas && !n.decimalPoints[d.column] {
			return fmt.Errorf("line %d: %.60q is ambiguous, since the file also has decimal commas; export numbers without thousands separators",
				d.line, d.cell)
		}
	}
	return nil
}
