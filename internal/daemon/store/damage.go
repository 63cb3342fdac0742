package store

import (
	"fmt"
	"strings"
)

// Damage is a part of the state directory that could not be read. The store goes on without it.
type Damage struct {
	// File is the path of the damaged file, or of the directory if files are missing from it.
	File string
	// Copy is where the file is kept as it was found, if it is.
	Copy string
	// Bytes counts those that are unreadable or missing, as far as that is known.
	Bytes int64
	// Messages counts the waiting messages known to be lost.
	Messages int
	// Torn marks the end of a log that was not known to be synced, as a crash leaves it.
	// Copy then holds only what was cut off.
	Torn bool

	loss        string
	copyFailure error
}

// String says what happened and what was lost.
func (d Damage) String() string {
	var text strings.Builder
	switch {
	case d.Torn:
		fmt.Fprintf(&text, "cut %d bytes that hold no whole commit off the end of %s", d.Bytes, d.File)
	case d.Bytes > 0:
		fmt.Fprintf(&text, "%s is damaged in %d bytes", d.File, d.Bytes)
	default:
		fmt.Fprintf(&text, "%s is damaged", d.File)
	}
	text.WriteString("; " + d.loss)
	if d.Copy != "" {
		text.WriteString("; a copy is kept as " + d.Copy)
	} else if d.copyFailure != nil {
		fmt.Fprintf(&text, "; no copy could be kept (%v)", d.copyFailure)
	}
	return text.String()
}

func waitingMessages(n int64) string {
	switch n {
	case 0:
		return "no waiting message is"
	case 1:
		return "1 waiting message is"
	}
	return fmt.Sprintf("%d waiting messages are", n)
}
