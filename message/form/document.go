// Package form reads positioned YAML: each value knows its line, so that every
// problem of a configuration can be reported at once, with its place.
package form

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Document collects what is wrong while a file is read. Reading goes on after a
// problem, with zero values, so that all are found in one run.
type Document struct {
	File string
	// Zone is the time zone of the nodes that name none.
	Zone Zone

	visited  int
	problems Problems
	warnings []warning
}

var (
	syntaxErrorPattern = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	anchorPattern      = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	quotedOrComment    = regexp.MustCompile(`"[^"]*"|'[^']*'|\s#.*`)
)

// Parse reads text as one YAML document.
func (d *Document) Parse(text []byte) (root Node, ok bool) {
	d.refuseNoBreakSpaces(string(text))
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var first yaml.Node
	err := decoder.Decode(&first)
	for err == nil {
		var next yaml.Node
		err = decoder.Decode(&next)
		if err == nil && next.Content[0].Tag != "!!null" {
			Node{Doc: d, Line: next.Line}.Fail("a second YAML document starts here; a configuration is one document")
		}
	}
	if !errors.Is(err, io.EOF) {
		d.syntaxError(err, text)
		return Node{}, false
	}
	root = Node{Doc: d, Line: 1}
	if len(first.Content) == 0 || first.Content[0].Kind != yaml.MappingNode {
		root.Fail("the file holds no keys; a configuration needs at least pipelines")
		return Node{}, false
	}
	return root.child("", first.Content[0]), true
}

// refuseNoBreakSpaces names what text pasted from a web page holds, and no editor shows.
func (d *Document) refuseNoBreakSpaces(text string) {
	for i, line := range strings.Split(text, "\n") {
		if strings.Contains(line, "\u00A0") && strings.Contains(quotedOrComment.ReplaceAllString(" "+line, ""), "\u00A0") {
			Node{Doc: d, Line: i + 1}.Fail("this line holds a no-break space, which YAML takes for a letter; retype its spaces, or quote the value")
		}
	}
}

// syntaxError never quotes the text, which may be a password.
func (d *Document) syntaxError(err error, text []byte) {
	lines := strings.Split(string(text), "\n")
	reported, cause := 1, err.Error()
	if match := syntaxErrorPattern.FindStringSubmatch(cause); match != nil {
		reported, _ = strconv.Atoi(match[1])
		cause = match[2]
	}
	line := faultyLine(lines, reported, err)
	if anchorPattern.MatchString(cause) {
		cause = "a value starts with * but names no anchor"
	}
	switch bare := quotedOrComment.ReplaceAllString(lines[line-1], ""); {
	case strings.HasPrefix(strings.TrimLeft(bare, " "), "\t"):
		cause += "; indent with spaces, not tabs"
	case strings.ContainsAny(bare, "{*@%?`") || strings.Count(bare, ": ") > 1:
		cause += `; if a value here holds {, *, @ or other punctuation, quote the value, as in to: "{topic}/slow"`
	}
	Node{Doc: d, Line: line}.Fail("not valid YAML: %s", cause)
}

// faultyLine finds the first line at which the text fails as the whole does. The
// YAML library often reports where the enclosing block starts, or no line at all.
func faultyLine(lines []string, reported int, whole error) int {
	low, high := min(max(reported, 1), len(lines)), len(lines)
	for low < high {
		middle := (low + high) / 2
		var ignored yaml.Node
		err := yaml.Unmarshal([]byte(strings.Join(lines[:middle], "\n")+"\n"), &ignored)
		if err != nil && err.Error() == whole.Error() {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if low == len(lines) && reported > 0 && strings.TrimSpace(lines[low-1]) == "" {
		return min(reported, len(lines))
	}
	return low
}
