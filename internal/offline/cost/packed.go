package cost

import (
	"encoding/binary"
	"iter"
	"math"
)

// integers is a list that takes a byte or two for an item close to the one before.
type integers struct {
	differences []byte
	last        int64
}

func (l *integers) add(n int64) {
	l.differences, l.last = binary.AppendVarint(l.differences, n-l.last), n
}

func (l *integers) all() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		var n int64
		for rest := l.differences; len(rest) > 0; {
			difference, size := binary.Varint(rest)
			n, rest = n+difference, rest[size:]
			if !yield(n) {
				return
			}
		}
	}
}

// pairs yields the items of two lists of equal length, side by side.
func pairs(first, second integers) iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		b, rest := int64(0), second.differences
		for a := range first.all() {
			difference, size := binary.Varint(rest)
			b, rest = b+difference, rest[size:]
			if !yield(a, b) {
				return
			}
		}
	}
}

// numbers is a queue that takes two or three bytes for an item with few digits. An
// item is its count of decimals and its digits, or allBits and its 64 bits.
type numbers []byte

const (
	maxDecimals = 9
	allBits     = maxDecimals + 1
	formBits    = 4
)

func (l *numbers) add(value float64) {
	if digits, decimals, ok := Decimal(value); ok {
		*l = binary.AppendVarint(*l, digits<<formBits|int64(decimals))
		return
	}
	*l = binary.LittleEndian.AppendUint64(binary.AppendVarint(*l, allBits), math.Float64bits(value))
}

func (l *numbers) take() float64 {
	item, size := binary.Varint(*l)
	*l = (*l)[size:]
	if form := int(item & (1<<formBits - 1)); form != allBits {
		return float64(item>>formBits) / math.Pow10(form)
	}
	bits := binary.LittleEndian.Uint64(*l)
	*l = (*l)[8:]
	return math.Float64frombits(bits)
}

// Decimal returns the fewest digits and decimals that give exactly value, if a few do.
func Decimal(value float64) (digits int64, decimals int, ok bool) {
	const maxDigits = 1e15
	for decimals := range maxDecimals + 1 {
		scale := math.Pow10(decimals)
		if digits := math.Round(value * scale); math.Abs(digits) < maxDigits && digits/scale == value {
			return int64(digits), decimals, true
		}
	}
	return 0, 0, false
}
