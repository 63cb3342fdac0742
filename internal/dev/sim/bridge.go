package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"weir/message"
)

// This file has the traffic that crosses in both directions under the same names, and the rules for it.

// The starts of the topics. Commands are published at the uplink, and all else at the source.
const (
	bridged   = "both/"
	commands  = bridged + "down/"
	anyQoS    = commands + "lamp/"
	onlyQoS0  = commands + "garage/"
	mirrored  = bridged + "state/of/"
	hubStatus = mirrored + "hub"
	gone      = "gone"
)

// bridging is that part of Weir's configuration.
type bridging struct {
	// keeps has the states keep their retain flag, and thins has them go through a deadband.
	keeps, thins bool
	// overlaps gives the uplink a filter so wide that it has all commands at QoS 1, and brings the states back.
	overlaps bool
	// hold is the step of the commands, and status the value of the uplink's key.
	hold, status string
	// otherVersion gives the uplink the version of MQTT that the source lacks.
	otherVersion bool
	clientID     string
}

const borrowedStatus = "{topic: " + hubStatus + ", offline: " + gone + "}"

func drawBridging(d dice) *bridging {
	return &bridging{
		keeps: !d.oneIn(3), thins: d.oneIn(2), overlaps: d.oneIn(3), otherVersion: d.oneIn(3),
		hold: pick(d, "", "", "delay: 1s"), status: pick(d, "", "weir/status", borrowedStatus),
	}
}

func (b *bridging) pipelines() string {
	down := anyQoS + "+"
	if b.overlaps {
		down = "[" + anyQoS + "+, both/+/+/unused]"
	}
	return fmt.Sprintf("- {name: garage, direction: down, from: %s+, qos: 0, to: '{topic}'}\n", onlyQoS0) +
		fmt.Sprintf("- {name: lamps, direction: down, from: %s, fallback: true, steps: [%s], to: '{topic}'}\n", down, b.hold) +
		fmt.Sprintf("- {name: states, from: both/#, except: [%s#, both/+/+/unused], steps: [%s], %s to: '{topic}'}\n",
			commands, word(b.thins, "deadband: {}"), word(b.keeps, "retain: keep,"))
}

// crossing is one such message. Its properties tell it apart, as a reading's do.
type crossing struct {
	message.Incoming
	// owed and excused are as in a reading. Unheard says that Weir was away when it was published.
	owed, excused, unheard bool
	delivered              int
}

// bridge is their ledger.
type bridge struct {
	*run
	crossings []*crossing
	// awaitsLogin says that the uplink has lost its store, and untold that the one login which would have told Weir has failed.
	awaitsLogin, untold bool
}

func (b *bridge) find(m *message.Incoming) *crossing {
	var number int
	if m.Properties != nil && strings.HasPrefix(m.Topic, bridged) {
		if _, err := fmt.Sscan(m.Properties.ContentType, &number); err == nil {
			return b.crossings[number]
		}
	}
	return &crossing{}
}

// origin returns the broker at which a topic's messages are published.
func (b *bridge) origin(topic string) *broker {
	if strings.HasPrefix(topic, commands) {
		return b.uplink
	}
	return b.source
}

func (b *bridge) send(topic, payload string, qos byte, retained bool) *crossing {
	c := &crossing{Incoming: message.Incoming{QoS: qos, Retained: retained}}
	c.Message = message.Message{Topic: topic, Payload: payload, Properties: &message.Properties{ContentType: fmt.Sprint(len(b.crossings))}}
	origin := b.origin(topic)
	c.unheard = !slices.ContainsFunc(origin.links, func(l *link) bool { return l.session != nil })
	b.logf("crossing %d: %q on %s at QoS %d%s", len(b.crossings), payload, topic, qos, word(retained, ", retained"))
	b.crossings = append(b.crossings, c)
	origin.publish(c.Incoming, false)
	return c
}

// sendSomething keeps each topic to one QoS, since a message at QoS 0 may overtake one at QoS 1.
func (b *bridge) sendSomething() {
	d := b.dice
	device := d.IntN(4)
	name, qos := fmt.Sprint(device), byte(device%2)
	switch d.IntN(8) {
	case 0, 1:
		b.send(anyQoS+name, "TOGGLE", qos, false)
	case 2:
		b.send(onlyQoS0+name, "OPEN", qos, false)
	case 3:
		b.send(mirrored+name, pick(d, "on", "off"), qos, false)
	case 4:
		b.send(mirrored+name, "", qos, true)
	case 5:
		b.send(hubStatus, pick(d, "online", "offline"), 1, true)
	default:
		b.send(mirrored+name, pick(d, "on", "off", "dim"), qos, true)
	}
}

func (b *bridge) schedule(trafficEnd time.Duration) {
	for range pick(b.dice, 10, 80) {
		b.at(b.now+b.dice.upTo(trafficEnd-b.now), b.sendSomething)
	}
}

// accepted takes what a broker has had from Weir, and holds it to the rules that apply at any time.
func (b *bridge) accepted(at *broker, m *message.Incoming) {
	c := b.find(m)
	c.delivered++
	isAtMostOnce := strings.HasPrefix(c.Topic, onlyQoS0) || (strings.HasPrefix(c.Topic, commands) && c.QoS == 0)
	switch {
	case c.Topic == "":
	case at == b.origin(c.Topic):
		b.failf("%s has come back round to %s", c.Topic, at.name)
	case isAtMostOnce && c.delivered > 1:
		b.failf("a command at QoS 0 has run twice: crossing %s", c.Properties.ContentType)
	case isAtMostOnce && c.unheard:
		b.failf("a command at QoS 0 was kept while Weir was away: crossing %s", c.Properties.ContentType)
	}
}

// missing returns one that must still come out, or nil.
func (b *bridge) missing() *crossing {
	// A broker that keeps closing looks as if another client had the former id, whose session Weir then leaves alone.
	if b.had("another client id") && strings.Contains(b.weir.log.String(), "another client seems to use its id") {
		return nil
	}
	for _, c := range b.crossings {
		mayBeThinned := b.weir.settings.bridging.thins && !strings.HasPrefix(c.Topic, commands)
		if c.owed && !c.excused && c.delivered == 0 && !mayBeThinned && !strings.HasPrefix(c.Topic, onlyQoS0) && !b.lostOutput {
			return c
		}
	}
	return nil
}

// excuseRejected excuses what has not come out on the topics that hold the text.
func (b *bridge) excuseRejected(text string) {
	for _, c := range b.crossings {
		c.excused = c.excused || (c.delivered == 0 && strings.Contains(c.Topic, text))
	}
}

// loseStore has the uplink forget what it retains, along with its sessions.
func (b *bridge) loseStore() { b.uplink.retained, b.awaitsLogin = nil, true }

// noteLogin follows each login at the uplink.
func (b *bridge) noteLogin(l *link) {
	if b.awaitsLogin {
		b.awaitsLogin = false
		b.after(3*time.Second, func() { b.untold = b.untold || l.closed || l.broken || b.weir.diskIsFull || b.weir.busy })
	}
}

func retainedOn(at *broker, prefix string) map[string]string {
	kept := map[string]string{}
	for _, m := range at.retained {
		if strings.HasPrefix(m.Topic, prefix) {
			kept[m.Topic] = m.Payload
		}
	}
	return kept
}

// check follows the end of all faults.
func (b *bridge) check() {
	if !b.await(recovery, func() bool { return b.missing() == nil }) {
		b.failf("crossing %s has not come out; %s", b.missing().Properties.ContentType, b.describeWeir())
	}
	b.checkRetained()
	last := []*crossing{b.send(anyQoS+"0", "TOGGLE", 0, false), b.send(anyQoS+"1", "TOGGLE", 1, false), b.send(onlyQoS0+"1", "OPEN", 1, false)}
	if !b.await(time.Minute, func() bool { return !slices.ContainsFunc(last, func(c *crossing) bool { return c.delivered == 0 }) }) {
		b.failf("a command does not come down; %s", b.describeWeir())
	}
	if b.weir.settings.bridging.status == "weir/status" {
		b.checkStatus("online")
	}
}

// checkRetained holds both sides to retaining the same, after a last absence in which all states change.
func (b *bridge) checkRetained() {
	if !b.weir.settings.bridging.keeps || b.source.noWildcardReplays || !b.source.keepsOrder() || b.uplink.limits.NoRetain || b.untold || b.lostOutput {
		return
	}
	isSilentlyLost := func(c *crossing) bool { return c.excused && c.Retained }
	if !slices.ContainsFunc(b.crossings, isSilentlyLost) && !b.weir.hasOldState {
		b.checkAgreement()
	}
	end := b.source.goDown()
	for device := range 4 {
		b.send(fmt.Sprint(mirrored, device), "last", byte(device%2), true)
	}
	end()
	b.runUntil(b.now + 2*time.Minute)
	b.checkAgreement()
}

func (b *bridge) checkAgreement() {
	here, there := retainedOn(b.source, mirrored), retainedOn(b.uplink, mirrored)
	// Weir never clears a topic on a guess. A source that has gone back to an older session may resend what a clear had followed.
	maps.DeleteFunc(there, func(topic, _ string) bool {
		_, isKept := here[topic]
		return !isKept && slices.ContainsFunc(b.crossings, func(c *crossing) bool {
			return c.Topic == topic && c.Payload == "" && (!c.owed || c.excused || b.source.lostState > 0)
		})
	})
	if b.weir.settings.bridging.status == borrowedStatus && b.weir.settings.stateless {
		delete(here, hubStatus)
		delete(there, hubStatus)
	}
	if !maps.Equal(here, there) {
		b.failf("the source retains %v, and the uplink %v", here, there)
	}
}

func (b *bridge) checkStatus(want string) {
	topic := "weir/status"
	if b.weir.settings.bridging.status == borrowedStatus {
		topic = hubStatus
	}
	if got := retainedOn(b.uplink, topic)[topic]; got != want {
		b.failf("the status is %q, and should be %q", got, want)
	}
}

// checkGone follows a clean stop.
func (b *bridge) checkGone() {
	b.runUntil(b.now + 5*time.Second)
	switch b.weir.settings.bridging.status {
	case "":
	case borrowedStatus:
		b.checkStatus(gone)
	default:
		b.checkStatus("offline")
	}
}
