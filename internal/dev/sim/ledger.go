package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"weir/message"
)

// reading is one message from a device, and what has become of it.
type reading struct {
	serial, device, value int
	kind                  kind
	at                    time.Duration
	// owed says that a broker has queued it for Weir at QoS 1, and excused that it has lost it by no fault of Weir's.
	owed, excused bool
	// tooLarge says that the destination will never take it, and rejected that Weir has set it aside.
	tooLarge, rejected bool
	// delivered counts its copies on out and on urgent. The first came at deliveredAt.
	delivered, deliveredUrgently int
	deliveredAt                  time.Duration
}

func (m *reading) topic(prefix string) string { return fmt.Sprint(prefix, "/", m.kind, "/", m.device) }

func (m *reading) String() string { return fmt.Sprintf("#%d on %s", m.serial, m.topic("in")) }

// level is 1 while the device is online or its alarm is on, and else 0.
func (m *reading) level() int { return m.value / 4 % 2 }

func (m *reading) isHigh() bool { return m.level() == 1 }

// tag returns properties that tell equal payloads apart. Weir carries them along, and judges nothing by them.
func tag(serial int) *message.Properties {
	return &message.Properties{CorrelationData: strconv.Itoa(serial)}
}

// serialOf returns zero for a message that is no reading.
func serialOf(m *message.Message) (serial int) {
	if m.Properties != nil {
		serial, _ = strconv.Atoi(m.Properties.CorrelationData)
	}
	return serial
}

// ledger is the observer of both brokers.
type ledger struct {
	run      *run
	readings []*reading
	// series has each device's readings, by their topic.
	series map[string][]*reading
	// output has what the brokers have accepted from Weir, by topic and in order.
	output map[string][]*reading
	// others has the payloads of the output that is no reading, by topic and in order.
	others map[string][]string
	// disturbed holds the input topics of which some output was refused, or may have been lost at QoS 0.
	disturbed map[string]bool
	// wordIsLost says that a broker has dropped a gate's control message from its full queue.
	wordIsLost bool
}

func newLedger(r *run) *ledger {
	return &ledger{run: r, series: map[string][]*reading{}, output: map[string][]*reading{}, others: map[string][]string{}, disturbed: map[string]bool{}}
}

// add returns a device's next reading. Values wander for a trend, and otherwise only rise.
func (l *ledger) add(k kind, device int, now time.Duration, d dice) *reading {
	m := &reading{serial: len(l.readings) + 1, device: device, kind: k, at: now.Truncate(time.Millisecond)}
	series := l.series[m.topic("in")]
	if len(series) > 0 {
		last := series[len(series)-1]
		m.value, m.at = last.value+d.IntN(3), max(m.at, last.at+time.Millisecond)
		if k == trend {
			m.value = last.value + d.IntN(7) - 3
		}
	}
	l.readings, l.series[m.topic("in")] = append(l.readings, m), append(series, m)
	return m
}

// find returns a reading of no consequence for a message that is none.
func (l *ledger) find(m *message.Incoming) *reading {
	if serial := serialOf(&m.Message); serial > 0 {
		return l.readings[serial-1]
	}
	return &reading{}
}

func (l *ledger) accepted(b *broker, m *message.Incoming) {
	l.run.bridge.accepted(b, m)
	found := l.find(m)
	if found.serial == 0 {
		l.others[m.Topic] = append(l.others[m.Topic], m.Payload)
		return
	}
	l.output[m.Topic] = append(l.output[m.Topic], found)
	switch {
	case strings.HasPrefix(m.Topic, "urgent/"):
		found.deliveredUrgently++
	case strings.HasPrefix(m.Topic, "out/"):
		if found.delivered == 0 {
			found.deliveredAt = l.run.now
		}
		found.delivered++
	}
}

func (l *ledger) refused(m *message.Incoming) {
	l.disturbed[l.find(m).topic("in")] = true
	if m.QoS == 0 {
		l.sentOnce(m)
	}
}

func (l *ledger) sentOnce(m *message.Incoming) {
	l.find(m).excused, l.disturbed[l.find(m).topic("in")] = true, true
}

func (l *ledger) enqueued(s *session, m *message.Incoming) {
	isUndead := s.broker.lostState > 0 && s.name != l.run.weir.session // a killed broker has brought a former session back
	if m.QoS > 0 && !isUndead && strings.HasPrefix(m.Topic, "in/") {
		l.find(m).owed = true
	}
	if m.QoS > 0 && (!isUndead || s.broker == l.run.uplink) && s.broker == l.run.bridge.origin(m.Topic) {
		l.run.bridge.find(m).owed = true
	}
}

func (l *ledger) forgotten(m *message.Incoming) {
	l.find(m).excused, l.run.bridge.find(m).excused = true, true
}

func (l *ledger) dropped(s *session, m *message.Incoming) {
	l.run.logf("%s drops #%d", s.broker.name, serialOf(&m.Message))
	if m.QoS > 0 {
		l.run.checkDrop(s, m)
		l.wordIsLost = l.wordIsLost || (m.Topic == controlTopic && s.link != nil)
	}
	l.find(m).excused = true
	if s.broker == l.run.bridge.origin(m.Topic) && (m.QoS > 0 || s.link != nil) {
		l.run.bridge.find(m).excused = true
	}
}

func (l *ledger) unmatched(b *broker, m *message.Incoming, own bool) {
	if (!own && strings.HasPrefix(m.Topic, "in")) || strings.HasPrefix(m.Topic, "mid/") {
		l.run.checkUnheard(b, m, own)
		l.find(m).excused = true
	}
}

// missing returns the first reading that must still come out, of those that are chosen, or nil.
func (l *ledger) missing(chosen func(*reading) bool) *reading {
	for _, m := range l.readings {
		due := m.owed && !m.excused && !m.rejected && !l.run.scenario.settings.discards(m.kind)
		if due && (m.delivered == 0 || (m.kind == alarm && m.deliveredUrgently == 0)) && chosen(m) {
			return m
		}
	}
	return nil
}

func everyReading(*reading) bool { return true }
