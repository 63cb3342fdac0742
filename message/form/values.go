package form

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"weir/message/ref"
	"weir/message/topic"
)

// Parsed returns what parse makes of a node's text, or the zero value.
func Parsed[T any](n Node, parse func(string) (T, error)) (result T) {
	if text, ok := n.Text(); ok {
		value, err := parse(text)
		if err == nil {
			return value
		}
		n.Fail("%v", err)
	}
	return result
}

// ParsedEach is Parsed for a list. It leaves out the items that have problems.
func ParsedEach[T any](items []Node, parse func(string) (T, error)) []T {
	var values []T
	for _, item := range items {
		before := len(item.Doc.problems)
		if value := Parsed(item, parse); item.Present() && len(item.Doc.problems) == before {
			values = append(values, value)
		}
	}
	return values
}

// Word returns one of words, matched in any letter case. The first is the default.
func (n Node) Word(words ...string) string {
	word := Parsed(n, func(text string) (string, error) {
		if word := strings.ToLower(strings.TrimSpace(text)); slices.Contains(words, word) {
			return word, nil
		}
		return "", fmt.Errorf("%q is not accepted; write %s", text, JoinWords(words, "or"))
	})
	if word == "" {
		return words[0]
	}
	return word
}

// Boolean returns a truth value, false if there is none. Others are the further words that its caller takes.
func (n Node) Boolean(others ...string) bool {
	return Parsed(n, func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on", "1":
			return true, nil
		case "false", "no", "off", "0":
			return false, nil
		}
		return false, fmt.Errorf("%q is not accepted; write %s", text, JoinWords(append([]string{"true", "false"}, others...), "or"))
	})
}

// Integer returns a whole number from low to high, or fallback if there is none.
func (n Node) Integer(low, high, fallback int64) int64 {
	if !n.Present() {
		return fallback
	}
	return Parsed(n, func(text string) (int64, error) {
		v, err := strconv.ParseInt(text, 10, 64)
		if err != nil || v < low || v > high {
			return 0, fmt.Errorf("%q is not accepted; write a whole number from %d to %d", text, low, high)
		}
		return v, nil
	})
}

// Duration returns a duration above zero.
func (n Node) Duration() time.Duration { return Parsed(n, ParsePositiveDuration) }

// File returns a path, starting a relative one at the configuration's folder.
func (n Node) File() string {
	return Parsed(n, func(path string) (string, error) {
		if path == "" {
			return "", errors.New("the path is empty; write a path or remove the key")
		}
		if filepath.IsAbs(path) {
			return path, nil
		}
		return filepath.Join(filepath.Dir(n.Doc.File), path), nil
	})
}

// ByField yields each key of a set of keys as a reference, with its value. It yields
// nothing for any other node.
func (n Node) ByField() iter.Seq2[ref.Reference, Node] {
	return func(yield func(ref.Reference, Node) bool) {
		if !n.Is(yaml.MappingNode) {
			return
		}
		if len(n.YAML.Content) == 0 {
			n.Fail("this names no field; write one or more, as in {temperature: 0.5}")
		}
		for _, e := range n.NamedEntries() {
			if field, err := ref.ParseField(e.Key); err != nil {
				e.Fail("%v", err)
			} else if !yield(field, e.Node) {
				return
			}
		}
	}
}

// ParseSharedFilter reads a topic filter, which may start with $share.
func ParseSharedFilter(filter string) (string, error) {
	if err := topic.CheckFilter(filter); err != nil {
		return "", fmt.Errorf("%q is no topic filter: %w", filter, err)
	}
	return filter, nil
}

// ParseFilter reads a plain topic filter.
func ParseFilter(filter string) (string, error) {
	if share, plain := topic.Unshare(filter); share != "" {
		return "", fmt.Errorf("$share belongs in from only; write %q", plain)
	}
	return ParseSharedFilter(filter)
}
