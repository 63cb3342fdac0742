package mqttio

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"go.uber.org/zap"
)

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 5 * time.Second
	// A connection that lasted this long starts the backoff afresh.
	steadyAfter = time.Second
	// This many connections in a row that each end within shortLived look like a duplicate client id.
	suspiciousDrops = 3
	shortLived      = 5 * time.Second
	// repeatWarningAfter spaces out the same complaint.
	repeatWarningAfter = time.Minute
)

// Status is a connection's state.
type Status struct {
	// Broker is the address, without credentials.
	Broker    string
	Connected bool
	// Problem is empty while the connection does all that it should.
	Problem string
	// Connects counts the successful logins.
	Connects uint64
}

// keeper keeps one endpoint connected, and reports how that goes.
type keeper struct {
	endpoint Endpoint
	inbox    *Inbox // nil for a publisher
	log      *zap.Logger

	mutex  sync.Mutex
	status Status

	complaints map[string]time.Time
	drops      int
}

// errProvoked marks a loss that a message may have caused, and so no sign of a duplicate id.
var errProvoked = errors.New("the connection ended on publishing one message")

func (k *keeper) init(endpoint Endpoint, inbox *Inbox, log *zap.Logger) {
	k.endpoint, k.inbox, k.complaints = endpoint, inbox, map[string]time.Time{}
	k.status = Status{Broker: endpoint.Broker.Address.String(), Problem: "connecting"}
	k.log = log.With(zap.String("broker", k.status.Broker), zap.String("client_id", endpoint.ClientID))
}

// Status may be called from any goroutine.
func (k *keeper) Status() Status {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.status
}

func (k *keeper) setStatus(connected bool, problem string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if connected && !k.status.Connected {
		k.status.Connects++
	}
	k.status.Connected, k.status.Problem = connected, problem
}

// run calls serve with one connection after another until ctx ends. Serve returns
// nil to disconnect for good.
func (k *keeper) run(ctx context.Context, serve func(*connection) error) {
	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		if k.inbox != nil && !k.inbox.waitForRoom(ctx.Done()) {
			return
		}
		conn, err := connect(ctx, &k.endpoint, k.inbox)
		if err == nil {
			started := time.Now()
			k.log.Info("connected")
			if err = serve(conn); err == nil {
				conn.leave()
				return
			}
			conn.link.abort()
			k.noteLoss(err, time.Since(started))
			if time.Since(started) >= steadyAfter || errors.Is(err, errProvoked) {
				backoff = minBackoff
			}
		} else if ctx.Err() == nil {
			k.drops = 0
			k.setStatus(false, err.Error())
			k.complain("cannot connect; trying again until it works", err)
		}
		if !sleep(ctx, backoff/2+rand.N(backoff/2)) {
			return
		}
	}
}

func (k *keeper) noteLoss(cause error, lasted time.Duration) {
	k.setStatus(false, "connection lost: "+cause.Error())
	k.log.Warn("connection lost; reconnecting", zap.Error(cause))
	if k.drops++; lasted >= shortLived || errors.Is(cause, errProvoked) {
		k.drops = 0
		clear(k.complaints)
	}
	if k.drops >= suspiciousDrops {
		k.complain("disconnected again right after connecting: is this a duplicate client id? Each client needs its own client_id", nil)
	}
}

// complain logs a warning, unless it has just logged the same.
func (k *keeper) complain(text string, cause error) {
	key := text
	if r, refused := errors.AsType[refusal](cause); refused {
		key, text, cause = string(r), string(r)+"; trying again until it works", nil
	}
	if last, said := k.complaints[key]; !said || time.Since(last) >= repeatWarningAfter {
		k.complaints[key] = time.Now()
		k.log.Warn(text, zap.Error(cause))
	}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
