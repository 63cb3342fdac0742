package capture

import (
	"fmt"
	"time"

	"weir/message/clock"
)

// parseStamp reads the tst of a JSON line: a date with an offset, or Unix seconds.
func parseStamp(text string) (time.Time, error) {
	if at, ok := clock.ParseTime(text, nil, time.Second); ok {
		return at, nil
	}
	if _, ok := clock.ParseTime(text, nil, 0); ok {
		return time.Time{}, fmt.Errorf("tst %s is not from 1970 to 2199; a number counts seconds, not milliseconds", text)
	}
	return time.Time{}, fmt.Errorf("tst %.60q is no time with a zone, or not from 1970 to 2199; write 2026-01-05T12:00:00Z or Unix seconds", text)
}
