package form

import (
	"fmt"
	"strings"
)

// UnknownKey describes a key that is not among known, with the nearest that is.
func UnknownKey(key string, known []string) string {
	hint := ""
	if nearest, alike := Nearest(key, known); alike {
		hint = fmt.Sprintf(" (did you mean %s?)", nearest)
	}
	return fmt.Sprintf("unknown key%s; the keys here are %s", hint, strings.Join(known, ", "))
}

// Nearest returns the first of the names that differs least from word, and whether
// it is close enough to pass for a slip of the hand.
func Nearest(word string, names []string) (nearest string, alike bool) {
	least := -1
	for _, name := range names {
		if d := editDistance(strings.ToLower(word), strings.ToLower(name)); least < 0 || d < least {
			nearest, least = name, d
		}
	}
	return nearest, least >= 0 && least <= min(2, len(word)/2)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// JoinWords returns "a, b or c" for the conjunction "or".
func JoinWords(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

// JoinSome is JoinWords for a list of any length: a long one ends in "or 7 more".
func JoinSome(words []string, conjunction string) string {
	const maxNamed = 5
	if more := len(words) - maxNamed; more > 1 {
		words = append(words[:maxNamed:maxNamed], fmt.Sprintf("%d more", more))
	}
	return JoinWords(words, conjunction)
}

// Texts returns each value as text.
func Texts[T fmt.Stringer](values []T) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.String()
	}
	return texts
}
