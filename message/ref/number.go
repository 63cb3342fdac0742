package ref

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"weir/message/wire"
)

// maxNumberLength bounds what exact arithmetic on one value can cost.
const maxNumberLength = 400

// floatDigits is how many decimal digits a float64 always keeps.
const floatDigits = 15

// Number is a finite decimal number that keeps every digit it was written with.
type Number struct {
	// digits is empty where the float's shortest form says the same.
	digits string
	unit   string
	float  float64
}

// ParseNumber reads a number as devices write it: with white space, NULs or a pair
// of double quotes around it, a decimal comma, or a unit after it.
func ParseNumber(text string) (Number, bool) {
	if float, plain := parseShort(text); plain {
		return Number{float: float}, true
	}
	text = trimPadding(text)
	if n := len(text); n > 2 && text[0] == '"' && text[n-1] == '"' {
		text = trimPadding(text[1 : n-1])
	}
	digits := text[:numeralLength(text)]
	unit := trimPadding(text[len(digits):])
	if digits == "" || len(digits) > maxNumberLength || (unit != "" && (!isUnit(unit) || isHexadecimal(text))) {
		return Number{}, false
	}
	if whole, fraction, comma := strings.Cut(digits, ","); comma {
		if mayBeThousands(whole, fraction) {
			return Number{}, false
		}
		digits = whole + "." + fraction
	}
	float, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return Number{}, false
	}
	if float == 0 {
		return Number{unit: unit}, true // with no sign, and no exponent such as 1e-999999999 for Exact
	}
	if len(digits) <= floatDigits && math.Abs(float) > 1e-300 {
		digits = ""
	}
	return Number{digits: digits, unit: unit, float: float}, true
}

// parseShort reads most numbers, in one pass: up to 15 digits, with at most a minus and
// a point. Both parts of the division are exact, so the result is the nearest float.
func parseShort(text string) (float float64, plain bool) {
	digits := strings.TrimPrefix(text, "-")
	if digits == "" || digits == "." || len(digits) > floatDigits {
		return 0, false
	}
	mantissa, decimals := int64(0), -1
	for i := range len(digits) {
		switch c := digits[i]; {
		case isDigit(c):
			mantissa = 10*mantissa + int64(c-'0')
		case c == '.' && decimals < 0:
			decimals = len(digits) - 1 - i
		default:
			return 0, false
		}
	}
	if len(digits) < len(text) {
		mantissa = -mantissa
	}
	return float64(mantissa) / math.Pow10(max(0, decimals)), true
}

func trimPadding(text string) string {
	isPlain := func(c byte) bool { return c > ' ' && c < utf8.RuneSelf }
	if text == "" || (isPlain(text[0]) && isPlain(text[len(text)-1])) {
		return text
	}
	return strings.TrimFunc(text, func(r rune) bool { return r == 0 || r == '\uFEFF' || unicode.IsSpace(r) })
}

func isDigit(c byte) bool { return c-'0' < 10 }

// numeralLength returns how much of text's start is a sign, digits, a fraction and an exponent.
func numeralLength(text string) int {
	pastSign := func(i int) int {
		if i < len(text) && (text[i] == '-' || text[i] == '+') {
			i++
		}
		return i
	}
	pastDigits := func(i int) int {
		for i < len(text) && isDigit(text[i]) {
			i++
		}
		return i
	}
	start := pastSign(0)
	end := pastDigits(start)
	if end < len(text) && (text[end] == '.' || (text[end] == ',' && end > start && pastDigits(end+1) > end+1)) {
		start, end = start+1, pastDigits(end+1)
	}
	if end == start {
		return 0
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		if exponent := pastSign(end + 1); pastDigits(exponent) > exponent {
			end = pastDigits(exponent)
		}
	}
	return end
}

// isUnit takes ℃, Watt, % and ug/m3, but not the rest of a date, a time or a version.
func isUnit(text string) bool {
	const maxLength = 32
	if len(text) > maxLength || strings.IndexByte(".,:;+-_=", text[0]) >= 0 {
		return false
	}
	if last := len(text) - 1; last > 0 && (text[last] == '2' || text[last] == '3') && (unicode.IsLetter(rune(text[last-1])) || text[last-1] == '^') {
		text = text[:last]
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsDigit(r) || unicode.IsControl(r) })
}

func isHexadecimal(text string) bool {
	text = strings.TrimLeft(text, "+-")
	return len(text) > 1 && text[0] == '0' && text[1]|0x20 == 'x'
}

func mayBeThousands(whole, fraction string) bool {
	whole = strings.TrimLeft(whole, "+-")
	return len(fraction) == 3 && len(whole) <= 3 && whole[0] != '0'
}

// String returns the number without its unit, as JSON would have it.
func (n Number) String() string {
	if n.digits == "" {
		text, _ := json.Marshal(n.float) // it is finite
		return string(text)
	}
	unsigned := strings.TrimLeft(n.digits, "+-0")
	if unsigned[0] == '.' {
		unsigned = "0" + unsigned
	}
	if point := strings.IndexByte(unsigned, '.'); point >= 0 && (point+1 == len(unsigned) || !isDigit(unsigned[point+1])) {
		unsigned = unsigned[:point] + unsigned[point+1:]
	}
	if n.float < 0 {
		return "-" + unsigned
	}
	return unsigned
}

// MarshalText implements encoding.TextMarshaler. It leaves the unit out.
func (n Number) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Number) UnmarshalText(text []byte) error {
	number, ok := ParseNumber(string(text))
	*n = number
	if !ok {
		return fmt.Errorf("%q is no number", text)
	}
	return nil
}

// Unit returns what followed the number, if anything.
func (n Number) Unit() string { return n.unit }

// Float returns the nearest float64.
func (n Number) Float() float64 { return n.float }

// Exact returns the number without rounding.
func (n Number) Exact() *big.Rat {
	exact, _ := new(big.Rat).SetString(n.String()) // ParseNumber vouches for the text
	return exact
}

// Compare returns -1, 0 or 1 as n is less than, equal to or more than other, whatever their units.
func (n Number) Compare(other Number) int {
	if n.float != other.float || n.digits == other.digits {
		return cmp.Compare(n.float, other.float)
	}
	return n.Exact().Cmp(other.Exact())
}

// Detach returns the number without its unit, in a form that keeps no payload in memory.
func (n Number) Detach() Amount { return Amount{strings.Clone(n.digits), n.float} }

// Amount is a Number as a step remembers it.
type Amount struct {
	digits string
	float  float64
}

// Number returns the amount as a number without a unit.
func (a Amount) Number() Number { return Number{digits: a.digits, float: a.float} }

// Size returns the memory that the amount takes outside itself.
func (a Amount) Size() int { return len(a.digits) }

// Code saves or restores the amount.
func (a *Amount) Code(c *wire.Codec) {
	c.Float(&a.float)
	c.Text(&a.digits)
}
