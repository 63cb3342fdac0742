package store

import (
	"slices"

	"weir/message"
	"weir/message/clock"
	"weir/message/wire"
)

// Session is what must be remembered of Weir's dealings with the brokers.
type Session struct {
	// ClientID is the generated id, whether or not a configured one is used instead.
	ClientID string
	Sides    [len(message.Sides)]SideSession
	// Uplink says that the stored pipelines ran with an output_broker, or that those which are retiring did.
	Uplink bool
	// NothingToRepeat says that Weir has stopped cleanly with no output left, so that none of its next output can have been published before.
	NothingToRepeat bool
	// UnsentFrom says that no command at QoS 0 has left that was added from that time on. While Weir runs, it is Never.
	UnsentFrom clock.Steady
}

// SideSession is the part that concerns one broker.
type SideSession struct {
	Subscriptions
	// Former lists the sessions under other client ids that are yet to be drained, the oldest first.
	Former []FormerSession
	// KeptIn names the session while a pipeline with retain: keep publishes there, and HasKept says that Weir has logged in to it since.
	KeptIn  string
	HasKept bool
	// StatusTopic is one that status borrows, and StatusPayload what a pipeline has last sent there.
	StatusTopic, StatusPayload string
}

// FormerSession is one that a reload has left, with the filters that it may have.
type FormerSession struct {
	Address, ClientID string
	Filters           []string
	// Tagged are those that may be, as in subscription.Session.
	Tagged []string
}

// Subscriptions is a subscription.Session, which documents the fields. Its Name is empty after format 1.
type Subscriptions struct {
	Name                              string
	Filters, Granted, Floods, Retired []string
	Tagged, Outdated, Unqueued        []string
}

// Session returns the session as last set.
func (s *Store) Session() Session { return s.session }

// SetSession changes the session as of the next Commit.
func (s *Store) SetSession(session Session) {
	var before, after wire.Encoder
	s.session.encode(&before)
	session.encode(&after)
	s.session, s.sessionChanged = session, s.sessionChanged || !slices.Equal(before.Bytes, after.Bytes)
}

// saveSession writes the session twice, since all that the broker has queued hangs on it.
func (s *Store) saveSession(log *logFile) {
	out := s.begin(recordSession)
	s.session.encode(out)
	log.append(out.Bytes)
	log.append(out.Bytes)
}

// encode starts with all that format 2 had.
func (s *Session) encode(out *wire.Encoder) {
	out.Text(s.ClientID)
	s.Sides[message.Broker].encodeFilters(out)
	out.Bool(s.Uplink)
	out.Bool(s.NothingToRepeat)
	out.Int(int64(s.UnsentFrom))
	s.Sides[message.OutputBroker].encodeFilters(out)
	for i := range s.Sides {
		s.Sides[i].encodeRest(out)
	}
}

func decodeSession(in *wire.Decoder) (s Session) {
	s.ClientID = in.Text()
	s.Sides[message.Broker].decodeFilters(in)
	s.Uplink = in.Bool()
	if !in.More() {
		return s
	}
	s.NothingToRepeat, s.UnsentFrom = in.Bool(), clock.Steady(in.Int())
	s.Sides[message.OutputBroker].decodeFilters(in)
	for i := range s.Sides {
		s.Sides[i].decodeRest(in)
	}
	return s
}

func (s *SideSession) encodeFilters(out *wire.Encoder) {
	out.Text(s.Name)
	encodeTexts(out, s.Filters)
	encodeTexts(out, s.Granted)
}

func (s *SideSession) decodeFilters(in *wire.Decoder) {
	s.Name, s.Filters, s.Granted = in.Text(), decodeTexts(in), decodeTexts(in)
}

func (s *SideSession) encodeRest(out *wire.Encoder) {
	for _, filters := range [][]string{s.Floods, s.Retired, s.Tagged, s.Outdated, s.Unqueued} {
		encodeTexts(out, filters)
	}
	out.Len(len(s.Former))
	for _, f := range s.Former {
		out.Text(f.Address)
		out.Text(f.ClientID)
		encodeTexts(out, f.Filters)
		encodeTexts(out, f.Tagged)
	}
	out.Text(s.KeptIn)
	out.Bool(s.HasKept)
	out.Text(s.StatusTopic)
	out.Text(s.StatusPayload)
}

func (s *SideSession) decodeRest(in *wire.Decoder) {
	s.Floods, s.Retired, s.Tagged, s.Outdated, s.Unqueued = decodeTexts(in), decodeTexts(in), decodeTexts(in), decodeTexts(in), decodeTexts(in)
	for range in.Len() {
		s.Former = append(s.Former, FormerSession{in.Text(), in.Text(), decodeTexts(in), decodeTexts(in)})
	}
	s.KeptIn, s.HasKept, s.StatusTopic, s.StatusPayload = in.Text(), in.Bool(), in.Text(), in.Text()
}

func encodeTexts(out *wire.Encoder, texts []string) {
	out.Len(len(texts))
	for _, text := range texts {
		out.Text(text)
	}
}

func decodeTexts(in *wire.Decoder) (texts []string) {
	for range in.Len() {
		texts = append(texts, in.Text())
	}
	return texts
}
