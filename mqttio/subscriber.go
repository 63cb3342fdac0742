package mqttio

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"weir/mqttio/conn"
)

// Input is where a client's messages go, and what is known of its session.
type Input struct {
	Inbox   *Inbox
	Session Session
}

// Session is what a broker keeps for a client.
type Session struct {
	// Name is equal for two clients only if they have the same session on the same broker.
	Name string
	// Filters holds all that may be subscribed, and Granted what is known to be.
	Filters, Granted []string
}

// Subscriber keeps a session subscribed as a plan says. It needs a Subscribe before
// its client runs. Its exported methods may be called from any goroutine.
type Subscriber struct {
	inbox     *Inbox
	session   *subscriptions
	listening atomic.Bool
	changed   chan struct{}

	mutex  sync.Mutex
	wishes wishes
	// settled says that all wishes are met, and result is the session then, until it is taken.
	settled bool
	result  *Session
}

// wishes is what the subscriber has been asked for and has not begun.
type wishes struct {
	plan               *Plan
	replays, reminders []string
}

func newSubscriber(options *Options, h *health) *Subscriber {
	return &Subscriber{inbox: options.Input.Inbox, session: newSubscriptions(options, h), changed: make(chan struct{}, 1)}
}

// Subscribe sets the plan, now or at the next connection. Only filters that are new are
// subscribed to, and those in replays, whose retained messages are newly needed.
func (s *Subscriber) Subscribe(plan Plan, replays []string) {
	s.wish(func(w *wishes) {
		w.plan, w.replays = &plan, sortedSet(w.replays, replays)
		s.inbox.echoes.expect(plan.wide, false)
	})
}

// Remind asks what is retained on one of the plan's topics. The answer, if any, is a Reminder.
func (s *Subscriber) Remind(topic string) {
	s.wish(func(w *wishes) {
		if !slices.Contains(w.reminders, topic) {
			w.reminders = append(w.reminders, topic)
		}
	})
}

func (s *Subscriber) wish(change func(*wishes)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change(&s.wishes)
	s.settled, s.result = false, nil
	signal(s.changed)
}

// Listening reports whether messages can arrive. The inbox's notify is called when this,
// Settled or TakeSession changes.
func (s *Subscriber) Listening() bool { return s.listening.Load() }

// Settled reports whether the broker has answered all that was asked for.
func (s *Subscriber) Settled() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.settled
}

// TakeSession returns the session once each time that the subscriber has settled, or else nil.
func (s *Subscriber) TakeSession() *Session {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	result := s.result
	s.result = nil
	return result
}

func (s *Subscriber) takeWishes() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.session.adopt(s.wishes)
	s.wishes = wishes{}
}

func (s *Subscriber) login(ctx context.Context, c *conn.Conn) (conn.Welcome, error) {
	link := s.session.newLink(s.inbox, c)
	defer s.inbox.endLogin()
	if err := s.inbox.beginLogin(ctx, link); err != nil {
		return conn.Welcome{}, err
	}
	return c.Login(ctx, link)
}

// join subscribes to what the session lacks.
func (s *Subscriber) join(ctx context.Context, welcome conn.Welcome) error {
	s.takeWishes()
	s.session.resume(welcome.SessionPresent)
	if err := s.session.complete(ctx); err != nil {
		return err
	}
	s.listening.Store(true)
	s.inbox.notify()
	return nil
}

func (s *Subscriber) serve(ctx context.Context, c *conn.Conn) error {
	for {
		s.takeWishes()
		if err := s.session.reconcile(ctx); err != nil {
			return err
		}
		s.settle()
		select {
		case <-s.changed:
		case <-s.session.refusals.retry():
		case <-c.Lost():
			return c.Err()
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *Subscriber) settle() {
	defer s.inbox.notify()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.wishes.plan == nil {
		s.result, s.settled = s.session.snapshot(), len(s.wishes.reminders) == 0
		s.inbox.echoes.expect(s.result.Granted, true)
	}
}

// conclude follows each connection, and reports whether it ended during a subscription.
func (s *Subscriber) conclude() bool {
	defer s.inbox.notify()
	s.listening.Store(false)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.settled = false; s.wishes.plan == nil {
		s.inbox.echoes.expect(s.session.plan.wide, false)
	}
	return s.session.asking
}
