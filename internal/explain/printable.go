package explain

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Printable escapes what could move a terminal's cursor, change its state or reorder
// its line, and bytes that are not UTF-8. All else, quotes too, stays as it is.
func Printable(text string) string {
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if character := text[:size]; strconv.IsGraphic(r) && utf8.ValidString(character) {
			safe.WriteString(character)
		} else {
			safe.WriteString(strings.Trim(strconv.Quote(character), `"`))
		}
		text = text[size:]
	}
	return safe.String()
}

// Shortened is Printable for at most so many characters, with a mark where more were cut.
func Shortened(text string, characters int) string {
	if short := fmt.Sprintf("%.*s", characters, text); len(short) < len(text) {
		return Printable(short) + "…"
	}
	return Printable(text)
}
