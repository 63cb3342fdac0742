package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // small images and Windows have no zone files

	"weir/message/condition"
	"weir/message/topic"
)

// parsed returns what parse makes of a node's text, or the zero value.
func parsed[T any](n node, parse func(string) (T, error)) (result T) {
	if text, ok := n.text(); ok {
		value, err := parse(text)
		if err == nil {
			return value
		}
		n.fail("%v", err)
	}
	return result
}

// parsedEach is parsed for a list. It leaves out the items that have problems.
func parsedEach[T any](items []node, parse func(string) (T, error)) []T {
	var values []T
	for _, item := range items {
		before := len(item.parser.problems)
		if value := parsed(item, parse); item.present() && len(item.parser.problems) == before {
			values = append(values, value)
		}
	}
	return values
}

// word returns one of words, matched in any letter case. The first is the default.
func (n node) word(words ...string) string {
	word := parsed(n, func(text string) (string, error) {
		if word := strings.ToLower(strings.TrimSpace(text)); slices.Contains(words, word) {
			return word, nil
		}
		return "", fmt.Errorf("%q is not accepted; write %s", text, joinWords(words, "or"))
	})
	if word == "" {
		return words[0]
	}
	return word
}

func (n node) boolean() bool {
	return parsed(n, func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on", "1":
			return true, nil
		case "false", "no", "off", "0":
			return false, nil
		}
		return false, fmt.Errorf("%q is not accepted; write true or false", text)
	})
}

func (n node) integer(low, high, fallback int64) int64 {
	if !n.present() {
		return fallback
	}
	return parsed(n, func(text string) (int64, error) {
		v, err := strconv.ParseInt(text, 10, 64)
		if err != nil || v < low || v > high {
			return 0, fmt.Errorf("%q is not accepted; write a whole number from %d to %d", text, low, high)
		}
		return v, nil
	})
}

// duration returns a duration above zero.
func (n node) duration() time.Duration { return parsed(n, parsePositiveDuration) }

// file returns a path, starting a relative one at the configuration's folder.
func (n node) file() string {
	return parsed(n, func(path string) (string, error) {
		if path == "" {
			return "", errors.New("the path is empty; write a path or remove the key")
		}
		if filepath.IsAbs(path) {
			return path, nil
		}
		return filepath.Join(n.parser.dir, path), nil
	})
}

// zone returns a time zone's name: this node's, the top-level one, or Local.
func (n node) zone() string {
	name := parsed(n, func(name string) (string, error) {
		if strings.EqualFold(name, "UTC") {
			return "UTC", nil
		}
		if _, err := time.LoadLocation(name); err != nil || name == "" {
			return "", fmt.Errorf("%q is no time zone; write an IANA name in its own letter case, such as Europe/Berlin or UTC", name)
		}
		return name, nil
	})
	if name == "" {
		return n.parser.zone
	}
	return name
}

func (n node) condition() string {
	return parsed(n, func(source string) (string, error) {
		_, err := condition.Compile(source)
		return strings.TrimSpace(source), err
	})
}

func parseSharedFilter(filter string) (string, error) {
	if err := topic.CheckFilter(filter); err != nil {
		return "", fmt.Errorf("%q is no topic filter: %w", filter, err)
	}
	return filter, nil
}

func parseFilter(filter string) (string, error) {
	if share, plain := topic.Unshare(filter); share != "" {
		return "", fmt.Errorf("$share belongs in from only; write %q", plain)
	}
	return parseSharedFilter(filter)
}
