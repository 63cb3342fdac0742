package mqttio

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"weir/message/clock"
	"weir/mqttio/conn"
	"weir/mqttio/outbound"
	"weir/mqttio/packet"
	"weir/mqttio/subscription"
)

const (
	// This many connections in a row that the broker closes within shortLived, and not on any one packet, look like a
	// duplicate client id. Two Weirs that fight each log in every 5.5 s. The suspicion lasts until suspectFor has passed without it.
	suspiciousDrops = 4
	shortLived      = 15 * time.Second
	suspectFor      = time.Minute
	// repeatWarningAfter spaces out the same complaint.
	repeatWarningAfter = time.Minute
	// The log names up to maxNamedTopics parked topics in each namingPeriod.
	maxNamedTopics = 16
	namingPeriod   = 10 * time.Minute
)

const duplicateWarning = "the broker keeps closing a working connection: is this a duplicate client id? " +
	"Each client needs its own client_id, and copies of one state directory share the generated one"

// Trouble is a way in which a broker keeps less for Weir than Weir asks for.
type Trouble string

// The troubles, named as in metrics.
const (
	SessionLost      Trouble = "lost"
	SessionShortened Trouble = "shortened"
	GrantedQoS0      Trouble = "qos0"
)

// Troubles lists them all.
func Troubles() []Trouble { return []Trouble{SessionLost, SessionShortened, GrantedQoS0} }

// Status is a client's state.
type Status struct {
	Role string
	// Broker is the address, without credentials.
	Broker    string
	Connected bool
	// Problem is empty while the client does all that it should. For is how long it has had one without a break.
	Problem string
	For     time.Duration
	// SharesID says that another client seems to use the same id.
	SharesID bool
	// Warnings are sentences about this connection that leave it usable.
	Warnings []string
	// Connects counts the successful logins, and Hangups those connections that the broker or the network has closed.
	Connects, Hangups uint64
	// Failures counts the attempts that did not get as far as an accepted login, and Refused says that the last login was refused.
	Failures uint64
	Refused  bool
	// OutOfBudget says that Weir stays away on purpose.
	OutOfBudget bool
	// Login is when Weir sent that of the present connection, or zero.
	Login    clock.Steady
	Troubles map[Trouble]uint64
	// Sent and Received count the bytes of MQTT packets.
	Sent, Received uint64
}

// health keeps a client's status, and logs its changes.
type health struct {
	log *zap.Logger
	// giveUp is told why a connection could not be made, or a subscription was refused.
	// It returns true if it stops the client over that, and so does the reporting.
	giveUp func(error) bool

	current    Status
	complaints map[string]clock.Steady
	drops      int
	// troubledSince is when it last came to have a problem, and suspectUntil when a duplicate client id is no longer suspected.
	troubledSince, suspectUntil clock.Steady
	// filters are those that were last logged.
	filters []string
	// named has the parked topics that were logged in the period that lasts until namedUntil.
	named      []string
	namedUntil clock.Steady
}

func newHealth(role string, giveUp func(error) bool) health {
	return health{giveUp: giveUp, current: Status{Role: role, Troubles: map[Trouble]uint64{}}, complaints: map[string]clock.Steady{}}
}

// follow must end each turn.
func (h *health) follow(now clock.Steady) {
	if h.current.Problem == "" {
		h.troubledSince = 0
	} else if h.troubledSince == 0 {
		h.troubledSince = now
	}
}

func (h *health) status(now clock.Steady) Status {
	status := h.current
	status.Warnings, status.Troubles = slices.Clone(status.Warnings), maps.Clone(status.Troubles)
	if status.Problem != "" && h.troubledSince != 0 {
		status.For = now.Sub(h.troubledSince)
	}
	status.SharesID = now < h.suspectUntil
	if status.SharesID {
		status.Warnings = append(status.Warnings, duplicateWarning)
	}
	return status
}

// setBroker starts on a broker, or on new settings for it.
func (h *health) setBroker(broker *Broker, log *zap.Logger) {
	h.current.Broker, h.current.Problem, h.drops, h.suspectUntil = broker.Address.String(), "connecting", 0, 0
	h.log = log.With(zap.String("role", h.current.Role), zap.String("broker", h.current.Broker), zap.String("client_id", broker.ClientID))
}

func (h *health) connected(now clock.Steady, role *Role, welcome *packet.Welcome) {
	h.current.Connected, h.current.Problem, h.filters = true, "", nil
	h.current.Connects++
	h.current.Refused = false
	h.log.Info("connected")
	if role.Subscribes {
		h.current.Problem = "subscribing"
	}
	if role.Persistent && welcome.Shortened {
		h.trouble(now, SessionShortened, fmt.Sprintf("the broker has shortened Weir's session to %v: after a longer absence, what it has queued is lost", welcome.SessionLimit))
	}
	if role.Publishes && welcome.NoQoS1 {
		h.trouble(now, GrantedQoS0, "the broker takes only QoS 0 and so acknowledges nothing: output that is under way when a connection ends is lost")
	}
}

func (h *health) failedToConnect(now clock.Steady, cause error) {
	h.current.Problem, h.drops = cause.Error(), 0
	h.current.Failures++
	_, h.current.Refused = errors.AsType[conn.LoginRefusal](cause)
	if h.giveUp(cause) {
		return
	}
	if refusal, refused := errors.AsType[conn.LoginRefusal](cause); refused {
		h.complain(now, refusal.Error()+"; trying again until it works")
	} else {
		h.complain(now, "cannot connect; trying again until it works", zap.Error(cause))
	}
}

// left follows a connection that Weir has closed on purpose.
func (h *health) left() {
	h.current.Connected, h.current.Problem, h.current.Warnings = false, "connecting", nil
}

// lost follows any other end. Explained says that the broker has likely taken offence at what Weir had just sent.
func (h *health) lost(now clock.Steady, cause error, lasted time.Duration, explained, expectsTakeover bool) {
	hangup, hungUp := errors.AsType[*conn.Hangup](cause)
	h.left()
	h.current.Problem = "connection lost: " + cause.Error()
	if hungUp {
		h.current.Hangups++
	}
	h.drops++
	if lasted >= shortLived || explained || expectsTakeover || !hungUp || hangup.Cause == nil {
		h.drops = 0
	}
	h.log.Warn("connection lost; reconnecting", zap.Error(cause))
	if h.drops >= suspiciousDrops || (hungUp && hangup.Reason.Code == packet.TakenOver && !expectsTakeover) {
		h.suspectUntil = now.Add(suspectFor)
		h.complain(now, duplicateWarning)
	}
}

func (h *health) tellOfSubscriptions(now clock.Steady, news *subscription.News) {
	const maxLogged = 8
	if news.SessionLost {
		h.trouble(now, SessionLost, "the broker has lost Weir's session, and with it any messages that were queued; it needs persistence, and sessions that last")
	}
	for _, filter := range news.OnlyQoS0 {
		h.trouble(now, GrantedQoS0, fmt.Sprintf("the broker grants only QoS 0 for %q, so what comes while Weir is away or behind is lost", filter))
	}
	for _, filter := range news.PartlyReplayed {
		h.warn(now, fmt.Sprintf("not all retained messages of %q have come: they are too many for the link, or for the broker's queue", filter))
	}
	if news.Session == nil {
		return
	}
	for _, warning := range news.Warnings {
		h.warn(now, warning)
	}
	h.current.Problem = news.Problem
	switch {
	case news.Problem != "" && !h.giveUp(errors.New(news.Problem)):
		h.complain(now, news.Problem)
	case news.Problem == "" && !slices.Equal(news.Filters, h.filters):
		h.filters = news.Filters
		h.log.Info("subscribed", zap.Strings("filters", h.filters[:min(len(h.filters), maxLogged)]), zap.Int("count", len(h.filters)))
	}
}

func (h *health) tellOfOutput(now clock.Steady, event *outbound.Event) {
	const rejected = "the broker rejects a message; it is set aside, and the rest go on"
	m := &event.Messages[0]
	fields := []zap.Field{
		zap.String("pipeline", m.Pipeline), zap.String("topic", m.Topic), zap.Int("bytes", len(m.Payload)),
		zap.String("reason", event.Reason), zap.Duration("waited", now.Sub(m.Added).Truncate(time.Second)),
	}
	switch event.Kind {
	case outbound.Retried:
		h.complain(now, "the broker does not take a message for now; Weir slows down, and sends it again", fields...)
	case outbound.Parked:
		if h.claimTopic(now, m.Topic) {
			h.log.Warn("the broker does not take a message; its topic waits on disk and is tried again, and the others go on", fields...)
		}
	case outbound.CannotReject:
		h.complain(now, "the broker rejects a message, which waits because it cannot be written to rejected.jsonl", fields...)
	case outbound.Rejected:
		if h.claim(now, rejected, time.Second) {
			h.log.Error(rejected, append(fields, zap.Int("messages", len(event.Messages)))...)
		}
	case outbound.RetainDropped:
		h.warn(now, "the broker keeps no retained messages, so output is published without retain")
	}
}

func (h *health) trouble(now clock.Steady, kind Trouble, text string) {
	h.current.Troubles[kind]++
	h.warn(now, text)
}

// warn logs a warning, and shows it in the status until the connection ends.
func (h *health) warn(now clock.Steady, text string) {
	if !slices.Contains(h.current.Warnings, text) {
		h.current.Warnings = append(h.current.Warnings, text)
	}
	h.complain(now, text)
}

// complain logs a warning, unless it has just logged the same.
func (h *health) complain(now clock.Steady, text string, fields ...zap.Field) {
	if h.claim(now, text, repeatWarningAfter) {
		h.log.Warn(text, fields...)
	}
}

// claim takes the right to log text, which one caller gets in each period of that length.
func (h *health) claim(now clock.Steady, text string, period time.Duration) bool {
	if now < h.complaints[text] {
		return false
	}
	maps.DeleteFunc(h.complaints, func(_ string, until clock.Steady) bool { return until <= now })
	h.complaints[text] = now.Add(period)
	return true
}

// claimTopic takes the right to log a parked topic.
func (h *health) claimTopic(now clock.Steady, name string) bool {
	if now >= h.namedUntil {
		h.named, h.namedUntil = nil, now.Add(namingPeriod)
	}
	if len(h.named) == maxNamedTopics || slices.Contains(h.named, name) {
		return false
	}
	h.named = append(h.named, strings.Clone(name))
	return true
}
