// Package topic validates, matches and combines MQTT topics and filters.
package topic

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLength is the longest topic that MQTT can carry, in bytes.
const MaxLength = 65535

const sharePrefix = "$share/"

// Forbidden reports whether brokers may refuse a topic for holding r.
func Forbidden(r rune) bool {
	return unicode.IsControl(r) || (r > unicode.MaxLatin1 && unicode.Is(unicode.Noncharacter_Code_Point, r))
}

func checkText(s string) error {
	switch {
	case s == "":
		return errors.New("it is empty")
	case len(s) > MaxLength:
		return fmt.Errorf("it is longer than MQTT's %d bytes", MaxLength)
	case !utf8.ValidString(s):
		return errors.New("it is not valid UTF-8")
	case strings.ContainsFunc(s, Forbidden):
		return errors.New("it holds a control character")
	}
	return nil
}

// CheckName says why nothing can be published to name, or returns nil.
func CheckName(name string) error {
	if strings.ContainsAny(name, "+#") {
		return errors.New("the wildcards + and # belong in filters only")
	}
	return checkText(name)
}

// CheckFilter says why filter cannot be subscribed to, or returns nil.
func CheckFilter(filter string) error {
	if err := checkText(filter); err != nil {
		return err
	}
	if strings.HasPrefix(filter, sharePrefix) {
		var share string
		share, filter = Unshare(filter)
		if share == "" || filter == "" || strings.ContainsAny(share, "+#") {
			return errors.New("a shared subscription is written $share/NAME/FILTER")
		}
	}
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if level == "#" && i < len(levels)-1 {
			return errors.New("# must be the last level")
		}
		if len(level) > 1 && strings.ContainsAny(level, "+#") {
			return errors.New("+ and # must each fill a whole level, as in sensors/+/state or sensors/#")
		}
	}
	return nil
}

// Unshare splits $share/NAME/FILTER. Any other filter comes back with no name.
func Unshare(filter string) (name, plain string) {
	rest, shared := strings.CutPrefix(filter, sharePrefix)
	if !shared {
		return "", filter
	}
	name, plain, _ = strings.Cut(rest, "/")
	return name, plain
}

// Plain returns filter without any $share/NAME/ in front.
func Plain(filter string) string {
	_, plain := Unshare(filter)
	return plain
}

// HasWildcard reports whether filter can match more than one topic.
func HasWildcard(filter string) bool { return strings.ContainsAny(filter, "+#") }

// Match reports whether the plain filter matches the topic name.
func Match(filter, name string) bool {
	if strings.HasPrefix(name, "$") && !strings.HasPrefix(filter, "$") {
		return false
	}
	for {
		want, filterRest, filterGoesOn := strings.Cut(filter, "/")
		if want == "#" {
			return true
		}
		level, nameRest, nameGoesOn := strings.Cut(name, "/")
		if want != "+" && want != level {
			return false
		}
		if !filterGoesOn || !nameGoesOn {
			return !nameGoesOn && (!filterGoesOn || filterRest == "#")
		}
		filter, name = filterRest, nameRest
	}
}

// MatchAny reports whether one of the plain filters matches the topic name.
func MatchAny(filters []string, name string) bool {
	for _, filter := range filters {
		if Match(filter, name) {
			return true
		}
	}
	return false
}
