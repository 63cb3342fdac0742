// Package liveness holds the rules for pings, for a dead link, and for when to log in again.
// It has no clock and does no I/O.
package liveness

import (
	"slices"
	"time"

	"weir/message/clock"
	"weir/mqttio/packet"
)

const (
	// slowLink is the rate, in bytes a second, at which what is under way is allowed to travel.
	slowLink = 4 << 10
	// largestRecord is how much TLS may need before it hands anything on.
	largestRecord = 16 << 10
)

// Watchdog follows one connection from its login. A link is dead when nothing at all has arrived
// for a keepalive after a ping, plus the time that a slow link needs for what is ahead of the next answer.
type Watchdog struct {
	keepAlive time.Duration
	// pingsAlways says that pings are due even while other packets come and go.
	pingsAlways           bool
	lastSent, lastPing    clock.Steady
	heard, resumed        clock.Steady
	sentBytes, knownBytes int64
	// awaited are the packets whose answers are still to come, and pings those of them that are pings.
	awaited, pings []sent
}

type sent struct {
	at clock.Steady
	// end counts the bytes up to and with the packet.
	end  int64
	size int
}

// NewWatchdog starts at the login's answer.
func NewWatchdog(now clock.Steady, keepAlive time.Duration, pingsAlways bool) Watchdog {
	return Watchdog{keepAlive: keepAlive, pingsAlways: pingsAlways, lastSent: now, lastPing: now, heard: now}
}

// Sent takes each packet to the broker.
func (w *Watchdog) Sent(now clock.Steady, p *packet.Packet, size int) {
	w.lastSent = now
	w.sentBytes += int64(size)
	if p.NeedsAnswer() {
		w.awaited = append(w.awaited, sent{now, w.sentBytes, size})
	}
	if p.Kind == packet.Ping {
		w.lastPing, w.pings = now, append(w.pings, sent{now, w.sentBytes, size})
	}
}

// Heard takes each arrival of bytes.
func (w *Watchdog) Heard(now clock.Steady) { w.heard = now }

// NotReading says that Weir has not read since it last heard anything, as while it waits for a disk.
// Answers may then have been waiting, so the broker's time starts anew.
func (w *Watchdog) NotReading(now clock.Steady) {
	const noticeable = time.Second
	if now.Sub(w.heard) > noticeable {
		w.heard, w.resumed = now, now
	}
}

// Answered takes each answer but a ping's.
func (w *Watchdog) Answered() {
	if len(w.awaited) > 0 {
		w.confirm(w.awaited[0].end)
	}
}

// Pong takes the answer to a ping, and returns when that was sent. The broker has read all before it.
func (w *Watchdog) Pong() (pinged clock.Steady, awaited bool) {
	if len(w.pings) == 0 {
		return 0, false
	}
	ping := w.pings[0]
	w.pings = slices.Delete(w.pings, 0, 1)
	w.confirm(ping.end)
	return ping.at, true
}

func (w *Watchdog) confirm(bytes int64) {
	w.knownBytes = max(w.knownBytes, bytes)
	for len(w.awaited) > 0 && w.awaited[0].end <= bytes {
		w.awaited = w.awaited[1:]
	}
}

// Awaited counts the answers that are to come.
func (w *Watchdog) Awaited() int { return len(w.awaited) }

// Poll says what is due now.
func (w *Watchdog) Poll(now clock.Steady) (ping, dead bool) {
	if len(w.pings) > 0 && now >= w.answerDue() {
		if w.heard <= w.waitingSince() {
			return false, true
		}
		// The link has worked since, and is now idle. So the broker has dropped the answer, as Mosquitto does under a flood.
		w.pings = slices.Delete(w.pings, 0, 1)
	}
	return now >= w.pingDue(), false
}

// Deadline returns when to Poll.
func (w *Watchdog) Deadline() clock.Steady {
	if len(w.pings) == 0 {
		return w.pingDue()
	}
	return min(w.pingDue(), w.answerDue())
}

func (w *Watchdog) pingDue() clock.Steady {
	quietSince := w.lastSent
	if w.pingsAlways {
		quietSince = w.lastPing
	}
	if len(w.pings) == 0 {
		quietSince = min(quietSince, w.heard)
	}
	return quietSince.Add(w.keepAlive)
}

func (w *Watchdog) waitingSince() clock.Steady { return max(w.pings[0].at, w.resumed) }

// answerDue returns when the oldest ping's answer can no longer be behind other packets, in either direction.
func (w *Watchdog) answerDue() clock.Steady {
	ahead := w.pings[0].end
	if len(w.awaited) > 0 {
		ahead = min(ahead, w.awaited[0].end+largestRecord)
	}
	travel := time.Duration(max(0, ahead-w.knownBytes)) * (time.Second / slowLink)
	return max(w.waitingSince().Add(w.keepAlive+travel), w.heard.Add(w.keepAlive/2))
}

// Overran reports whether a large message is still under way after a whole keepalive. Some
// brokers then close the connection, so the next one needs a longer keepalive.
func (w *Watchdog) Overran(now clock.Steady) bool {
	return len(w.awaited) > 0 && w.awaited[0].size >= slowLink && now.Sub(w.awaited[0].at) >= w.keepAlive
}
