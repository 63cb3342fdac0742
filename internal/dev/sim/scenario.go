package sim

import (
	"fmt"
	"strings"
	"time"

	"weir/internal/daemon"
	"weir/internal/daemon/store"
	"weir/message"
)

const (
	// The brokers' and Weir's sizes are scaled down, so that a few hundred messages reach them.
	smallQueue, echoWindow, inputMemory = 60, 12, 16 << 10
	// A large message is above sizeLimit, where a broker has one.
	sizeLimit, largeSize = 10_000, 20_000
)

// scenario is all that a seed decides beforehand.
type scenario struct {
	settings                   settings
	sourceHabits, uplinkHabits habits
	latency, syncTime          time.Duration
	scale                      daemon.Scale
	// capacity is the disk's.
	capacity int64
	// devices counts those of each kind, and retained the topics of quiet.
	devices, retained int
	messages          int
	// padding lengthens each payload, and large is how many are far larger.
	padding, large int
	mixedQoS       bool
	faults         int
	// firstWord is what the broker retains for the gate at first, if anything.
	firstWord string
	// lingering is a fault that outlasts the others.
	lingering lingering
}

type lingering uint8

const (
	nothingLingers lingering = iota
	topicsStayDenied
	diskStaysFull
)

// usualScenario is a healthy Mosquitto, and a Weir with its own sizes.
func usualScenario(s settings) scenario {
	return scenario{
		settings: s, sourceHabits: mosquitto(1000), uplinkHabits: mosquitto(1000),
		latency: 200 * time.Microsecond, syncTime: time.Millisecond, capacity: 1 << 40, devices: 1,
	}
}

func drawScenario(d dice) scenario {
	segment := pick(d, 4<<10, 16<<10)
	s := scenario{
		settings: drawSettings(d), sourceHabits: drawHabits(d), uplinkHabits: drawHabits(d),
		latency:  pick(d, 200*time.Microsecond, 200*time.Microsecond, 20*time.Millisecond, 150*time.Millisecond),
		syncTime: pick(d, 100*time.Microsecond, 2*time.Millisecond, 30*time.Millisecond),
		scale:    daemon.Scale{Store: store.Sizes{Segment: int64(segment), Slack: int64(2 * segment), Piece: segment / 4}, InputMemory: inputMemory, EchoWindow: echoWindow, Piece: pick(d, 600, 4<<10)},
		capacity: 1 << 40, devices: 1 + d.IntN(3), retained: pick(d, 0, 5, 150), messages: 100 + d.IntN(300),
		padding: pick(d, 0, 0, 0, 200, 1500), large: pick(d, 0, 0, 0, 1, 2), mixedQoS: d.oneIn(3), firstWord: pick(d, "", "open", "closed"),
		faults: pick(d, 0, 1, 2, 3, 5, 8), lingering: pick(d, nothingLingers, nothingLingers, nothingLingers, nothingLingers, topicsStayDenied, diskStaysFull),
	}
	if d.oneIn(6) { // a disk that an outage fills, and that has no room for steps to hold much
		s.capacity, s.padding, s.large, s.settings.outboxLimit = int64(350+d.IntN(150))<<10, 1500, 0, 0
		s.settings.hold, s.settings.chainHold = "", ""
	}
	if s.settings.stateless && s.lingering == diskStaysFull {
		s.lingering = nothingLingers
	}
	if b := s.settings.bridging; b != nil && b.status != "" { // such a broker refuses a login with a will
		s.uplinkHabits.limits.NoRetain = false
	}
	destination := &s.sourceHabits
	if s.settings.uplink {
		destination = &s.uplinkHabits
	}
	if s.large > 0 && d.oneIn(2) {
		destination.closesAbove, destination.limits.MaxPacketSize = sizeLimit, pick(d, 0, sizeLimit)
		if s.settings.outboxLimit > 0 { // copies that fill the outbox by themselves would keep out the later ones that tell against it
			s.settings.outboxLimit, s.large = 8*largeSize, 1
		}
	}
	return s
}

// scheduleTraffic has the devices publish, in trickles and bursts, and returns when they have done.
func (r *run) scheduleTraffic() (end time.Duration) {
	d, s := r.dice, &r.scenario
	end = r.now
	for sent, large := 0, s.large; sent < s.messages; {
		length, gap := 5+d.IntN(30), pick(d, 5*time.Millisecond, 20*time.Millisecond, 100*time.Millisecond, time.Second)
		if d.oneIn(3) {
			length, gap = 10+d.IntN(140), pick(d, 0, 0, 200*time.Microsecond)
		}
		for range length {
			k, device, qos, padding := pick(d, s.settings.kinds...), d.IntN(s.devices), byte(1), s.padding
			if k == quiet && !d.oneIn(30) {
				k = s.settings.kinds[0]
			}
			if (k == state || (s.mixedQoS && (k == plain || k == press))) && d.oneIn(2) {
				qos = 0
			}
			if k == plain && qos > 0 && large > 0 && d.oneIn(30) {
				padding, large = largeSize, large-1
			}
			end += gap/2 + d.upTo(gap)
			r.at(end, func() { r.send(k, device, qos, padding) })
		}
		sent += length
	}
	return end
}

// send has a device publish.
func (r *run) send(k kind, device int, qos byte, padding int) *reading {
	reading := r.ledger.add(k, device, r.now, r.dice)
	m := message.Incoming{QoS: qos, Message: message.Message{Topic: reading.topic("in"), Payload: "ON", Properties: tag(reading.serial)}}
	switch k {
	case press:
	case state:
		m.Payload, m.Retained = "Offline", true
		if reading.isHigh() {
			m.Payload = "Online"
		}
	default:
		m.Payload = fmt.Sprintf(`{"n":%d,"v":%d,"high":%d,"ts":%d,"pad":"%s"}`,
			reading.serial, reading.value, reading.level(), epoch.Add(reading.at).UnixMilli(), strings.Repeat("x", padding))
	}
	reading.excused = k == gated && (!r.gateIsOpen || r.ledger.wordIsLost || !r.source.keepsOrder())
	reading.tooLarge = r.destination().closesAbove > 0 && padding > r.destination().closesAbove
	r.logf("a device publishes #%d on %s at QoS %d", reading.serial, m.Topic, qos)
	r.source.publish(m, false)
	return reading
}

func (r *run) retainMany() {
	for n := range r.scenario.retained {
		name := fmt.Sprint("in/", quiet, "/retained", n)
		r.source.retained = append(r.source.retained, message.Incoming{QoS: 1, Message: message.Message{Topic: name, Payload: "kept"}})
	}
}
