package mqttio

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const (
	// filtersPerPacket is the most that some cloud brokers take.
	filtersPerPacket = 8
	// retryRefusedAfter lets a mended ACL take effect without a restart.
	retryRefusedAfter = 30 * time.Second
)

// Subscriptions is what a session should and should not be subscribed to.
type Subscriptions struct {
	// Wanted must not overlap, or some brokers deliver a message twice.
	Wanted []string
	// Stale may be left from an earlier configuration.
	Stale []string
}

// Subscriber keeps a session subscribed, and puts its messages in an inbox.
type Subscriber struct {
	keeper
	changed         chan struct{}
	wanted, applied atomic.Pointer[Subscriptions]
}

// NewSubscriber returns a subscriber that needs a Subscribe, then a Run.
func NewSubscriber(endpoint Endpoint, inbox *Inbox, log *zap.Logger) *Subscriber {
	s := &Subscriber{changed: make(chan struct{}, 1)}
	s.init(endpoint, inbox, log)
	return s
}

// Subscribe sets the subscriptions, now or at the next connection.
func (s *Subscriber) Subscribe(subscriptions Subscriptions) {
	s.inbox.echoes.expect(subscriptions.Wanted, false)
	s.wanted.Store(&subscriptions)
	signal(s.changed)
}

// UpToDate reports whether the broker has taken the last Subscribe. The inbox's
// notify is called when that becomes true.
func (s *Subscriber) UpToDate() bool { return s.applied.Load() == s.wanted.Load() }

// Run returns when ctx ends, having sent all acknowledgements and disconnected.
func (s *Subscriber) Run(ctx context.Context) {
	s.run(ctx, func(conn *connection) error {
		err := s.serve(ctx, conn)
		s.inbox.echoes.expect(s.wanted.Load().Wanted, false)
		s.inbox.notify() // the last batch may never have been completed
		if isDone(ctx.Done()) {
			return nil
		}
		return err
	})
}

func (s *Subscriber) serve(ctx context.Context, conn *connection) error {
	s.setStatus(true, "subscribing")
	var current *Subscriptions
	var refused []string
	for {
		var err error
		if wanted := s.wanted.Load(); wanted != current {
			current = wanted
			refused, err = s.apply(ctx, conn, current, current.Wanted, current.Stale)
		}
		if err != nil {
			return err
		}
		var retry <-chan time.Time
		if len(refused) > 0 {
			retry = time.After(retryRefusedAfter)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-conn.lost:
			return conn.cause
		case <-s.changed:
		case <-retry:
			if refused, err = s.apply(ctx, conn, current, refused, nil); err != nil {
				return err
			}
		}
	}
}

// apply subscribes before it unsubscribes, so that no message falls between the two.
func (s *Subscriber) apply(ctx context.Context, conn *connection, all *Subscriptions, add, remove []string) ([]string, error) {
	reasons := map[string]string{}
	for filters := range slices.Chunk(add, filtersPerPacket) {
		if err := s.request(ctx, conn, func(ctx context.Context) error {
			refused, err := conn.subscribe(ctx, filters)
			maps.Copy(reasons, refused)
			return err
		}); err != nil {
			return nil, err
		}
	}
	for filters := range slices.Chunk(remove, filtersPerPacket) {
		if err := s.request(ctx, conn, func(ctx context.Context) error { return conn.unsubscribe(ctx, filters) }); err != nil {
			return nil, err
		}
	}
	refused, problem := slices.Sorted(maps.Keys(reasons)), ""
	for _, filter := range refused {
		problem = fmt.Sprintf("the broker refused the subscription to %q: %s", filter, reasons[filter])
		s.complain(problem, nil)
	}
	if problem == "" {
		s.log.Info("subscribed", zap.Strings("filters", add[:min(len(add), filtersPerPacket)]), zap.Int("count", len(add)))
	}
	s.setStatus(true, problem)
	if all == s.wanted.Load() {
		s.inbox.echoes.expect(slices.DeleteFunc(slices.Clone(all.Wanted), func(f string) bool { return reasons[f] != "" }), true)
	}
	s.applied.Store(all)
	s.inbox.notify()
	return refused, nil
}

func (*Subscriber) request(ctx context.Context, conn *connection, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errNoAnswer)
	defer cancel()
	return unlessLost(conn, func() error { return do(ctx) }, func() error { return conn.cause })
}
