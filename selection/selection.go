// Package selection decides which of a window's messages are kept.
//
// Each kept message holds one or more roles. An arrival takes the roles that it
// wins from their holders, and a message left with none is discarded. So a window
// holds at most MaxKept messages, or every one under All.
package selection

import (
	"fmt"
	"strings"
)

// Roles is a set of reasons to keep a message.
type Roles uint8

// The roles. Their values are stored in state directories.
const (
	First Roles = 1 << iota
	Min
	Max
	Last
	All
	// Gap is the last message without a number, which goes with Min and Max.
	Gap
)

// MaxKept is the most messages that a window keeps without All.
const MaxKept = 5

// Names lists the roles' names in the order of their bits.
func Names() []string { return []string{"first", "min", "max", "last", "all"} }

// Parse returns the role with the given name, in any letter case.
func Parse(name string) (Roles, error) {
	for bit, known := range Names() {
		if strings.EqualFold(name, known) {
			return 1 << bit, nil
		}
	}
	return 0, fmt.Errorf("%q is no selection; alone or in a list, write first, last, all, min or max", name)
}

// List returns the names of the roles in r.
func (r Roles) List() []string {
	var names []string
	for bit, name := range Names() {
		if r.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}

// Has reports whether r holds any of roles.
func (r Roles) Has(roles Roles) bool { return r&roles != 0 }

// NeedsValue reports whether the selection compares a number in each message.
func (r Roles) NeedsValue() bool { return r.Has(Min | Max) }

// Standing is how an arrival compares with the messages already in its window.
// A window's first number is both below and above. A tie is neither, so the earliest
// keeps its role.
type Standing struct {
	Opens    bool
	NoNumber bool
	BelowMin bool
	AboveMax bool
}

// Award returns the roles of the selection r that an arrival wins.
func (r Roles) Award(s Standing) Roles {
	if r.Has(All) {
		return All
	}
	won := Last
	if s.Opens {
		won |= First
	}
	if s.NoNumber && r.NeedsValue() {
		r, won = r|Gap, won|Gap
	}
	if s.BelowMin {
		won |= Min
	}
	if s.AboveMax {
		won |= Max
	}
	return r & won
}

// Yield returns what the holder of r keeps once an arrival has won roles.
func (r Roles) Yield(won Roles) Roles { return r &^ (won &^ All) }
