package ref

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"
)

// maxNumberLength bounds what exact arithmetic on one value can cost.
const maxNumberLength = 400

// Number is a finite decimal number that keeps every digit it was written with.
type Number struct {
	text  string
	float float64
}

// ParseNumber reads a decimal number, which may have white space or a pair of
// double quotes around it.
func ParseNumber(text string) (Number, bool) {
	text = strings.TrimSpace(text)
	if n := len(text); n > 2 && text[0] == '"' && text[n-1] == '"' {
		text = text[1 : n-1]
	}
	if text == "" || len(text) > maxNumberLength {
		return Number{}, false
	}
	for i := range len(text) {
		// ParseFloat alone would also take nan, inf and hexadecimal.
		if c := text[i]; (c < '0' || c > '9') && strings.IndexByte(".-+eE", c) < 0 {
			return Number{}, false
		}
	}
	float, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return Number{}, false
	}
	if float == 0 {
		text = "0" // also spares Exact an exponent such as 1e-999999999
	}
	return Number{text: text, float: float}, true
}

// String returns text that ParseNumber reads as the same number.
func (n Number) String() string { return n.text }

// Float returns the nearest float64.
func (n Number) Float() float64 { return n.float }

// Exact returns the number without rounding.
func (n Number) Exact() *big.Rat {
	exact, _ := new(big.Rat).SetString(n.text) // ParseNumber vouches for the text
	return exact
}

// Compare returns -1, 0 or 1 as n is less than, equal to or more than other.
func (n Number) Compare(other Number) int {
	if n.float != other.float || n.text == other.text {
		return cmp.Compare(n.float, other.float)
	}
	return n.Exact().Cmp(other.Exact())
}
