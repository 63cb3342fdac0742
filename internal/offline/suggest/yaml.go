package suggest

import (
	"regexp"
	"strconv"
	"strings"
)

const lineWidth = 110

var (
	plainPattern   = regexp.MustCompile(`^[\pL_][\pL\pN_./+-]*$`)
	keywordPattern = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off|y|n)$`)
)

// value is YAML in flow style, as the pieces between which a line may break.
type value []string

type entry struct {
	key   string
	value value
}

// word is YAML that needs no quotes, and never text from a capture.
func word(yaml string) value { return value{yaml} }

// text is any valid UTF-8. Go's escapes for it are YAML's too.
func text(s string) value {
	switch {
	case plainPattern.MatchString(s) && !keywordPattern.MatchString(s):
		return value{s}
	case strings.Contains(s, `"`) && !strings.Contains(s, "'") && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }):
		return value{"'" + s + "'"}
	}
	return value{strconv.Quote(s)}
}

// list is a single text without brackets.
func list(texts []string) value {
	items := make([]value, len(texts))
	for i, s := range texts {
		items[i] = text(s)
	}
	if len(items) == 1 {
		return items[0]
	}
	return enclose("[", items, "]")
}

func mapping(entries []entry) value {
	items := make([]value, len(entries))
	for i, e := range entries {
		items[i] = e.pieces()
	}
	return enclose("{", items, "}")
}

func (e entry) pieces() value {
	return append(value{text(e.key)[0] + ": " + e.value[0]}, e.value[1:]...)
}

func enclose(opening string, items []value, closing string) (pieces value) {
	if len(items) == 0 {
		return word(opening + closing)
	}
	for i, item := range items {
		if i > 0 {
			pieces[len(pieces)-1] += ","
		}
		pieces = append(pieces, item...)
	}
	pieces[0] = opening + pieces[0]
	pieces[len(pieces)-1] += closing
	return pieces
}

// document writes YAML a line at a time.
type document struct{ strings.Builder }

func (d *document) entry(indent string, e entry) {
	d.fill(indent, strings.Repeat(" ", len(indent)+2), e.pieces())
}

// block writes a mapping on one line if it fits, and else a line for each key.
func (d *document) block(indent, key string, entries []entry) {
	if flow := (entry{key, mapping(entries)}); len(indent+strings.Join(flow.pieces(), " ")) <= lineWidth {
		d.entry(indent, flow)
		return
	}
	d.WriteString(indent + key + ":\n")
	for _, e := range entries {
		d.entry(strings.Repeat(" ", len(indent)+2), e)
	}
}

// comment takes text that is printable.
func (d *document) comment(indent, text string) {
	d.fill(indent+"# ", indent+"# ", strings.Fields(text))
}

func (d *document) fill(first, later string, pieces []string) {
	line := first + pieces[0]
	for _, piece := range pieces[1:] {
		if len(line)+1+len(piece) > lineWidth {
			d.WriteString(line + "\n")
			line = later + piece
		} else {
			line += " " + piece
		}
	}
	d.WriteString(line + "\n")
}
