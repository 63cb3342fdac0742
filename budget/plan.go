// Package budget keeps a connection within a data plan. A Plan is what the user has written, a Tariff
// prices traffic, and an Account follows the spending: it sets the scale of the tolerances, and says when to stop.
//
// It is a pure state machine, so the daemon and replay run the same one.
package budget

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"weir/message/form"
)

// Plan is a limit for each period.
type Plan struct {
	Limit int64
	Unit  Unit
	// Block, unless zero, is the size of payload that counts as one message.
	Block int64
	Calendar
}

// Unit is what a plan counts.
type Unit uint8

// The units. The values are stored.
const (
	Bytes Unit = iota + 1
	Messages
)

func (u Unit) String() string {
	if u == Messages {
		return "messages"
	}
	return "bytes"
}

// Format returns an amount such as 12.3 MB, or 800 messages.
func (u Unit) Format(amount int64) string {
	if u == Messages && amount == 1 {
		return "1 message"
	}
	if u == Messages {
		return fmt.Sprint(amount, " messages")
	}
	return form.FormatSize(float64(amount))
}

func (p Plan) String() string { return p.Unit.Format(p.Limit) + " " + p.Calendar.String() }

const maxLimit = 1e15

var (
	messagesPattern = regexp.MustCompile(`^(\d+)\s*(?:messages?|msgs?)$`)
	// Without a unit, a number could be either.
	sizePattern = regexp.MustCompile(`b$`)
)

// Parse reads a plan such as 50MB/month. The caller sets its zone.
func Parse(text string) (p Plan, err error) {
	amount, period, _ := strings.Cut(strings.ToLower(text), "/")
	amount = strings.TrimSpace(amount)
	if parts := messagesPattern.FindStringSubmatch(amount); parts != nil {
		p.Unit = Messages
		p.Limit, _ = strconv.ParseInt(parts[1], 10, 64) // it saturates
	} else if sizePattern.MatchString(amount) {
		p.Unit = Bytes
		p.Limit, _ = form.ParseSize(amount) // zero is refused below
	}
	if p.Limit < 1 || p.Limit > maxLimit || period == "" {
		return Plan{}, fmt.Errorf("%q is no budget; write a size or a number of messages for each period, "+
			"such as 50MB/month, 8000 messages/day or 1GB/30d", text)
	}
	_, period, _ = strings.Cut(text, "/") // its case tells minutes from months
	p.Calendar, err = parseCalendar(strings.TrimSpace(period))
	return p, err
}

// Units returns what a publish with that payload counts as in a plan for messages.
func (p *Plan) Units(payload int) int64 {
	if p.Block == 0 {
		return 1
	}
	return max(1, (int64(payload)+p.Block-1)/p.Block)
}

// The keepalive that a plan in bytes chooses lies between these.
const (
	minKeepAlive, maxKeepAlive = 30 * time.Second, 20 * time.Minute
	// pingShare is what its pings may take.
	pingShare = 0.05
)

// KeepAlive returns the default for a link under the plan.
func (p *Plan) KeepAlive(t Tariff) time.Duration {
	if p.Unit == Messages {
		return minKeepAlive
	}
	pings := math.Floor(pingShare * float64(p.Limit) / float64(t.Ping()))
	seconds := math.Ceil(min(p.Longest().Seconds()/pings, maxKeepAlive.Seconds()))
	return max(minKeepAlive, time.Duration(seconds)*time.Second)
}
