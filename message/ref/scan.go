package ref

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxDepth is the deepest nesting that a Scanner follows.
const MaxDepth = 32

// Member is a value and its place in the object or array that holds it.
type Member struct {
	// Value has no Text if it is Nested: its members follow it.
	Value
	// Name is empty InArray. Index counts from 0 in objects too.
	Name    string
	Index   int
	InArray bool
	// Depth is 1 for the members of what is scanned.
	Depth int
}

// Scanner goes through every member of a JSON object or array, at any depth, in
// the order written. Unlike a Path it notices what is not well formed, since its
// users conclude from what they have seen that there is nothing else.
type Scanner struct {
	Member
	text   string
	at     int
	depth  int
	broken bool
	// plainOnly makes a nested member or an escape count as broken.
	plainOnly bool
	open      [MaxDepth]container
}

type container struct {
	members int32
	closer  byte
}

// Start begins anew, inside a Nested value.
func (s *Scanner) Start(nested Value) {
	s.text, s.at, s.depth, s.broken = nested.Text, 0, 0, false
	s.readValue()
}

// Next moves to the next member, and reports whether there is one.
func (s *Scanner) Next() bool {
	for s.depth > 0 && !s.broken {
		in := &s.open[s.depth-1]
		if s.skip(in.closer) {
			s.depth--
			continue
		}
		s.Name, s.Index, s.InArray, s.Depth = "", int(in.members), in.closer == ']', s.depth
		s.broken = in.members > 0 && !s.skip(',')
		in.members++
		if !s.InArray {
			s.Name = s.readString()
			s.broken = s.broken || !s.skip(':')
		}
		s.readValue()
		return !s.broken
	}
	return false
}

// Finish ends a scan that Next has run through, and reports whether the value was
// well formed, with nothing but padding after it.
func (s *Scanner) Finish() (wellFormed bool) {
	wellFormed = !s.broken && trimPadding(s.text[s.at:]) == ""
	s.text, s.Member = "", Member{}
	return wellFormed
}

// peek returns the next byte that is no white space, or 0 at the end.
func (s *Scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *Scanner) skip(c byte) (found bool) {
	found = s.peek() == c
	if found {
		s.at++
	}
	return found
}

func (s *Scanner) readValue() {
	switch s.peek() {
	case '"':
		s.Value = Value{Text, s.readString()}
	case '{':
		s.enter(Object, '}')
	case '[':
		s.enter(Array, ']')
	default:
		s.readWord()
	}
}

func (s *Scanner) enter(kind Kind, closer byte) {
	if s.depth == MaxDepth || (s.depth > 0 && s.plainOnly) {
		s.broken = true
		return
	}
	s.Value, s.open[s.depth] = Value{Kind: kind}, container{closer: closer}
	s.at++
	s.depth++
}

func (s *Scanner) readWord() {
	start, end := s.at, s.at
	for end < len(s.text) && s.text[end] > ' ' && s.text[end] != ',' && s.text[end] != '}' && s.text[end] != ']' {
		end++
	}
	s.at, s.Value = end, Value{Numeric, s.text[start:end]}
	switch s.Text {
	case "":
		s.broken = true
	case "null":
		s.Kind = Nothing
	case "true", "false":
		s.Kind = Boolean
	}
}

func (s *Scanner) readString() string {
	if !s.skip('"') {
		s.broken = true
		return ""
	}
	start := s.at
	if length := strings.IndexByte(s.text[start:], '"'); length >= 0 && strings.IndexByte(s.text[start:start+length], '\\') < 0 {
		s.at += length + 1
		return s.text[start : start+length]
	}
	for end := start; end < len(s.text) && !s.plainOnly; end++ {
		switch s.text[end] {
		case '\\':
			end++
		case '"':
			s.at = end + 1
			return unescape(s.text[start-1 : s.at])
		}
	}
	s.broken = true
	return ""
}

// unescape leaves as it is what JSON cannot decode without loss.
func unescape(quoted string) string {
	var text string
	if err := json.Unmarshal([]byte(quoted), &text); err != nil || strings.ContainsRune(text, utf8.RuneError) {
		return quoted[1 : len(quoted)-1]
	}
	return text
}

// Leaves visits each single value in a payload, until visit returns false. The
// name is the reference to the value: payload, for one that is no JSON object or
// array. It reports whether what it went through was well formed.
func Leaves(payload string, visit func(name string, value Value) bool) (wellFormed bool) {
	whole := PayloadValue(payload)
	if !whole.Nested() {
		visit("payload", whole)
		return true
	}
	var s Scanner
	var parents [MaxDepth + 1]string
	for s.Start(whole); s.Next(); {
		name := s.Name
		if s.InArray {
			name = strconv.Itoa(s.Index)
		}
		name = spellMember(parents[s.Depth-1], name)
		if s.Nested() {
			parents[s.Depth] = name
		} else if !visit(name, s.Value) {
			return true
		}
	}
	return s.Finish()
}

// spellMember returns the reference to a member of parent, which is empty for the payload.
func spellMember(parent, name string) string {
	name = strings.ReplaceAll(name, ".", `\.`)
	switch {
	case parent != "":
		return parent + "." + name
	case name == "topic" || name == "payload":
		return "payload." + name
	}
	return name
}
