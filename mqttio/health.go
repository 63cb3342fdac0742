package mqttio

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"weir/mqttio/conn"
)

const (
	// This many idle connections in a row that each end within shortLived look like a duplicate client id.
	suspiciousDrops = 3
	shortLived      = 5 * time.Second
	// repeatWarningAfter spaces out the same complaint.
	repeatWarningAfter = time.Minute
)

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
	// Broker is the address, without credentials.
	Broker    string
	Connected bool
	// Problem is empty while the client does all that it should.
	Problem string
	// Warnings are sentences about this connection that leave it usable.
	Warnings []string
	// Connects counts the successful logins.
	Connects uint64
	Troubles map[Trouble]uint64
	// Sent and Received count the bytes of MQTT packets.
	Sent, Received uint64
}

// health keeps a client's status, and logs its changes. It is safe for concurrent use.
type health struct {
	log     *zap.Logger
	traffic conn.Traffic
	// giveUp is told why a connection could not be made, or a subscription was refused.
	// It returns true if it stops the client over that, and so does the reporting.
	giveUp func(error) bool

	mutex      sync.Mutex
	current    Status
	complaints map[string]time.Time
	drops      int
}

func newHealth(broker *Broker, log *zap.Logger) *health {
	address := broker.Address.String()
	return &health{
		log:        log.With(zap.String("broker", address), zap.String("client_id", broker.ClientID)),
		giveUp:     func(error) bool { return false },
		current:    Status{Broker: address, Problem: "connecting", Troubles: map[Trouble]uint64{}},
		complaints: map[string]time.Time{},
	}
}

func (h *health) status() Status {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	status := h.current
	status.Warnings, status.Troubles = slices.Clone(status.Warnings), maps.Clone(status.Troubles)
	status.Sent, status.Received = h.traffic.Sent.Load(), h.traffic.Received.Load()
	return status
}

func (h *health) update(change func(*Status)) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	change(&h.current)
}

func (h *health) setProblem(problem string) { h.update(func(s *Status) { s.Problem = problem }) }

func (h *health) connected(welcome conn.Welcome, subscribes bool) {
	h.update(func(s *Status) {
		s.Connected, s.Problem = true, ""
		if s.Connects++; subscribes {
			s.Problem = "subscribing"
		}
	})
	h.log.Info("connected")
	if welcome.Shortened {
		h.trouble(SessionShortened, fmt.Sprintf("the broker has shortened Weir's session to %v: after a longer absence, what it has queued is lost", welcome.SessionLimit))
	}
}

func (h *health) failedToConnect(cause error) {
	h.update(func(s *Status) { s.Problem, s.Warnings, h.drops = cause.Error(), nil, 0 })
	if h.giveUp(cause) {
		return
	}
	if refusal, refused := errors.AsType[conn.LoginRefusal](cause); refused {
		h.complain(string(refusal) + "; trying again until it works")
	} else {
		h.complain("cannot connect; trying again until it works", zap.Error(cause))
	}
}

func (h *health) lost(cause error, lasted time.Duration, ended ending) {
	hangup, hungUp := errors.AsType[*conn.Hangup](cause)
	var drops int
	h.update(func(s *Status) {
		s.Connected, s.Problem, s.Warnings = false, "connection lost: "+cause.Error(), nil
		if h.drops++; lasted >= shortLived || ended.busy || !hungUp || hangup.Code != 0 {
			h.drops = 0
		}
		if drops = h.drops; lasted >= shortLived {
			clear(h.complaints)
		}
	})
	if ended.retryIn > 0 {
		h.complain("the broker closes the connection on publishes; trying them one at a time, to find those that it refuses", zap.Error(cause))
		return
	}
	h.log.Warn("connection lost; reconnecting", zap.Error(cause))
	if drops >= suspiciousDrops || (hungUp && hangup.TakenOver()) {
		h.complain("disconnected for no fault of Weir's: is this a duplicate client id? Each client needs its own client_id")
	}
}

func (h *health) trouble(kind Trouble, text string) {
	h.update(func(s *Status) { s.Troubles[kind]++ })
	h.warn(text)
}

// warn logs a warning, and shows it in the status until the connection ends.
func (h *health) warn(text string) {
	h.update(func(s *Status) {
		if !slices.Contains(s.Warnings, text) {
			s.Warnings = append(s.Warnings, text)
		}
	})
	h.complain(text)
}

// complain logs a warning, unless it has just logged the same.
func (h *health) complain(text string, fields ...zap.Field) {
	if h.claim(text, repeatWarningAfter) {
		h.log.Warn(text, fields...)
	}
}

// claim takes the right to log text, which one caller gets in each period of that length.
func (h *health) claim(text string, after time.Duration) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if last, said := h.complaints[text]; said && time.Since(last) < after {
		return false
	}
	h.complaints[text] = time.Now()
	return true
}
