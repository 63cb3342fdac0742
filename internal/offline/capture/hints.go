package capture

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"weir/message/clock"
)

var (
	formatPatterns = map[TimeFormat]*regexp.Regexp{
		dayFirst:   regexp.MustCompile(`(?i)\b(dd?|tt|jj|gg)[-./]mm?[-./](yy|jj|aa)`),
		monthFirst: regexp.MustCompile(`(?i)\bmm?[-./]dd?[-./]yy`),
		yearFirst:  regexp.MustCompile(`(?i)\b(yy|jj|aa){1,2}[-./]?mm[-./]?(dd|tt|jj)`),
	}

	offsetPattern       = regexp.MustCompile(`(?i)(?:utc|gmt) ?(?:[-+] ?\d[\d:.]*|\d\d?:\d\d)|\B[-+]\d\d:?\d\d\b`)
	utcPattern          = regexp.MustCompile(`(?i)(utc|gmt)($|[^a-z]|time|date)`)
	placePattern        = regexp.MustCompile(`[A-Z][a-z]+(/[A-Z][\w-]+)+`)
	abbreviationPattern = regexp.MustCompile(`\b[A-Z]{3,4}\b`)
	likeZonePattern     = regexp.MustCompile(`\b[A-Z]{1,2}[SD]T\b`)
	zoneTitlePattern    = regexp.MustCompile(`(?i)time[ _]?zone|zeitzone|\btimes? (are )?in\b`)
	formatTitlePattern  = regexp.MustCompile(`(?i)format`)
)

// hint is a text above the data that may say how its times are written.
type hint struct {
	text string
	line int
}

// hintsIn returns the cells above the time, from the row of names down, and then the titles that match.
func hintsIn(above []row, namesAt int, columns timeColumns, titles *regexp.Regexp) (hints []hint) {
	if namesAt != none {
		for _, r := range above[namesAt:] {
			hints = append(hints, hint{cellAt(r.cells, columns.main) + " " + cellAt(r.cells, columns.timeOfDay), r.line})
		}
	}
	for i, r := range above {
		text := strings.Join(r.cells, " ")
		if found := titles.FindStringIndex(text); found != nil && i != namesAt {
			hints = append(hints, hint{text[found[1]:], r.line})
			// A small table of its own has the value below the name.
			if column := slices.IndexFunc(r.cells, titles.MatchString); i+1 < namesAt && len(r.cells) > 2 {
				hints = append(hints, hint{cellAt(above[i+1].cells, column), above[i+1].line})
			}
		}
	}
	return hints
}

// hintedFormat finds a format such as DD.MM.YYYY.
func hintedFormat(hints []hint) TimeFormat {
	for _, h := range hints {
		for _, format := range dateFormats {
			if formatPatterns[format].MatchString(h.text) {
				return format
			}
		}
	}
	return ""
}

// hintedZone returns the first zone that a hint names, or otherwise. Notes tell of one that differs
// from otherwise, or that cannot be used.
func hintedZone(hints []hint, otherwise *time.Location) (_ *time.Location, notes []string, _ error) {
	for _, h := range hints {
		zone, err := zoneIn(strings.ReplaceAll(h.text, "\u2212", "-"))
		switch {
		case err != nil:
			return otherwise, nil, fmt.Errorf("line %d: %w", h.line, err)
		case zone == nil:
			if name := likeZonePattern.FindString(h.text); name != "" {
				notes = []string{fmt.Sprintf("The zone %s on line %d is unknown or has several meanings, so times without an offset are read in %s.", name, h.line, otherwise)}
			}
		case zone.String() == otherwise.String():
			return zone, nil, nil
		default:
			return zone, []string{fmt.Sprintf("Times without an offset are read in %s, as line %d says.", zone, h.line)}, nil
		}
	}
	return otherwise, notes, nil
}

// zoneIn returns nil if text names no zone.
func zoneIn(text string) (*time.Location, error) {
	if place := placePattern.FindString(text); place != "" {
		if zone, err := time.LoadLocation(place); err == nil {
			return zone, nil
		}
	}
	if name := offsetPattern.FindString(text); name != "" {
		offset, ok := clock.ParseOffset(strings.ReplaceAll(strings.TrimRight(name, ".:"), " ", ""))
		if !ok {
			return nil, fmt.Errorf("%q is no offset; write it as GMT+05:30", name)
		}
		return time.FixedZone(name, offset), nil
	}
	if utcPattern.MatchString(text) {
		return time.UTC, nil
	}
	for _, name := range abbreviationPattern.FindAllString(text, -1) {
		if offset, ok := clock.ParseOffset(name); ok {
			// The zone files know a few by name, and give CET its summer time.
			zone, _ := time.LoadLocation(name)
			return cmp.Or(zone, time.FixedZone(name, offset)), nil
		}
	}
	return nil, nil
}
