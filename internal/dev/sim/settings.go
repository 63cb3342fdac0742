package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// kind is a family of topics, in/KIND/DEVICE, with the pipeline that takes it to out/KIND/DEVICE.
type kind string

const (
	// plain goes through a step that holds messages and discards none.
	plain kind = "plain"
	// press has equal payloads.
	press kind = "press"
	// alarm is urgent, and also goes to urgent/alarm/DEVICE.
	alarm kind = "alarm"
	// count goes through a length window.
	count kind = "count"
	// chain goes by way of mid/chain/DEVICE, through two pipelines.
	chain    kind = "chain"
	trend    kind = "trend"
	deadband kind = "deadband"
	// quiet has many retained messages, and next to no live ones.
	quiet kind = "quiet"
	// state has devices that retain each of two payloads in turn, and gated a gate that is closed by default.
	state kind = "state"
	gated kind = "gated"
	// crosses has an alarm, whose starts and ends go to urgent/crosses/DEVICE.
	crosses kind = "crosses"
	// extra is a pipeline that a reload adds.
	extra kind = "extra"
)

var everyKind = []kind{plain, press, alarm, count, chain, trend, deadband, quiet, state, gated, crosses, extra}

// links are the names that the topics between the chained pipelines may start with.
var links = [...]string{"mid/chain", "mid/renamed"}

func (s *settings) filter(k kind) string {
	if s.trees {
		return "in/" + string(k) + "/#"
	}
	return "in/" + string(k) + "/+"
}

const (
	windowLength = 3
	// bound is the trend's error and the deadband's change.
	bound = 3
)

// settings is Weir's configuration. The zero value has the defaults, and no pipeline.
type settings struct {
	// pipelines, if set, stands in for those of the kinds.
	pipelines             string
	kinds                 []kind
	mqtt5, login, uplink  bool
	stateless, lazySync   bool
	ackBatch, outboxLimit int
	keepAlive             time.Duration
	maxRate, heldLimit    int
	clientID              string
	// revision counts the edits of state, gated and crosses. RenamesLink gives the topic between the chained pipelines another name.
	revision    int
	renamesLink bool
	// trees ends the filters in # instead of +.
	trees bool
	// hold is plain's step, and plainQoS its qos.
	hold, plainQoS string
	// chainHold is the step of the first chained pipeline, and chainCounts says that the second has a length window.
	chainHold                    string
	chainCounts, processRetained bool
	// bridging is nil unless messages also cross in both directions.
	bridging *bridging
	plan     plan
}

var holdingSteps = []string{
	"", "", "delay: 1s", "window: {time: 2s, select: all}", "window: {length: 100, timeout: 10s, select: all}",
	"window: {cron: '*/3 * * * * ?', select: all}", "throttle: {interval: 20ms, mode: queue}",
}

func drawSettings(d dice) settings {
	s := settings{
		mqtt5: d.oneIn(2), login: d.oneIn(2), uplink: d.oneIn(3), stateless: d.oneIn(10), lazySync: d.oneIn(10),
		ackBatch: pick(d, 0, 0, 0, 1, 50), outboxLimit: pick(d, 0, 0, 4<<10, 40<<10),
		keepAlive: pick(d, 0, 0, 5*time.Second), maxRate: pick(d, 0, 0, 0, 0, 20, 200),
		hold: pick(d, holdingSteps...), plainQoS: pick(d, "1", "1", "1", "2", "0"),
		chainHold: pick(d, holdingSteps...), chainCounts: d.oneIn(2), processRetained: d.oneIn(2), trees: d.oneIn(3),
	}
	for len(s.kinds) == 0 || s.kinds[0] == quiet {
		s.kinds = slices.DeleteFunc(slices.Clone(everyKind), func(k kind) bool { return k == extra || !d.oneIn(4) })
	}
	if d.oneIn(4) {
		s.bridging, s.uplink = drawBridging(d), true
		s.mqtt5 = s.mqtt5 || s.bridging.keeps
	}
	if d.oneIn(3) && !s.has(gated) && !slices.ContainsFunc(s.kinds, s.discards) {
		s.heldLimit = pick(d, 2<<10, 20<<10)
	}
	return s
}

func (s *settings) has(k kind) bool { return slices.Contains(s.kinds, k) }

func (s *settings) ackBatchOrDefault() int { return cmp.Or(s.ackBatch, 16) }

func (s *settings) yaml() string {
	var text strings.Builder
	line := func(applies bool, format string, args ...any) {
		if applies {
			fmt.Fprintf(&text, format+"\n", args...)
		}
	}
	line(true, "timezone: UTC\nlimits.held: %dB\nbroker.url: source", cmp.Or(s.heldLimit, 64<<20))
	line(s.clientID != "", "broker.client_id: %s", s.clientID)
	line(s.uplink, "output_broker.url: %suplink", word(s.plan.limit > 0, "mqtts://"))
	line(s.plan.limit > 0, "output_broker.budget: %v", s.plan)
	line(s.plan.hasStatus, "output_broker.status: weir/status")
	for _, broker := range []string{"broker", "output_broker"} {
		configured := broker == "broker" || s.uplink
		otherVersion := broker != "broker" && s.bridging != nil && s.bridging.otherVersion
		line(configured && s.mqtt5 != otherVersion, "%s.version: 5", broker)
		line(configured && s.keepAlive > 0, "%s.keepalive: %v", broker, s.keepAlive)
		line(configured && s.maxRate > 0, "%s.max_rate: %d/second", broker, s.maxRate)
	}
	line(s.login, "broker.username: user")
	line(s.ackBatch > 0, "broker.ack_batch: %d", s.ackBatch)
	line(s.stateless, "state.enabled: false")
	line(s.lazySync, "state.sync: 1m")
	line(s.outboxLimit > 0, "limits.outbox: %dB", s.outboxLimit)
	if b := s.bridging; b != nil {
		line(b.status != "", "output_broker.status: %s", b.status)
		line(b.clientID != "", "output_broker.client_id: %s", b.clientID)
	}
	line(true, "pipelines: %s", s.pipelines)
	if s.bridging != nil && s.pipelines == "" {
		text.WriteString(s.bridging.pipelines())
	}
	line(s.plan.takesCommands, "- {name: commands, direction: down, from: cmd/+, to: '{topic}'}")
	for _, k := range s.kinds {
		from := s.filter(k)
		if k == chain {
			link := links[0]
			if s.renamesLink {
				link = links[1]
			}
			from = link + "/+"
			line(!s.uplink, "- {name: first, from: %s, steps: [%s], to: '%s/{topic.2}'}", s.filter(k), s.chainHold, link)
			line(s.uplink, "- {name: first, from: %s, steps: [gate: {when: payload.n < 0}], blocked_to: '%s/{topic.2}', to: unused}", s.filter(k), link)
		}
		line(true, "- {name: %s, from: %s, %s to: 'out/%[1]s/{topic.2}'}", k, from, s.keysOf(k))
	}
	return text.String()
}

func (s *settings) keysOf(k kind) string {
	switch {
	case k == plain:
		return fmt.Sprintf("steps: [%s], qos: %s,", s.hold, cmp.Or(s.plainQoS, "1"))
	case k == alarm:
		return "urgent: {when: payload.n > 0, to: 'urgent/alarm/{topic.2}'},"
	case k == count, k == chain && s.chainCounts:
		return fmt.Sprintf("steps: [window: {length: %d}],", windowLength)
	case k == trend:
		return fmt.Sprintf("time: {field: ts, unit: ms}, steps: [trend: {field: v, error: %d, max_wait: 20s}],", bound)
	case k == deadband:
		return fmt.Sprintf("steps: [deadband: {field: v, change: %d}],", bound)
	case k == quiet && s.processRetained:
		return "retained: process,"
	case k == state:
		return fmt.Sprintf("retained: process, except: unused/%d,", s.revision)
	case k == gated:
		return fmt.Sprintf("steps: [delay: %dms, gate: {topic: %s, default: closed}],", s.revision%2*500, controlTopic)
	case k == crosses:
		return fmt.Sprintf("urgent: {crosses: payload.high == 1, to: 'urgent/crosses/{topic.2}'}, steps: [window: {time: %ds}],", 1+s.revision)
	}
	return ""
}

// discards reports whether the kind's pipeline blocks some messages on purpose.
func (s *settings) discards(k kind) bool {
	return k == count || k == trend || k == deadband || k == crosses || (k == chain && s.chainCounts)
}
