package store

import (
	"slices"

	"weir/message/wire"
)

// Session is what must be remembered of the subscriber's MQTT session.
type Session struct {
	// ClientID is the generated id, whether or not a configured one is used instead.
	ClientID string
	Subscriptions
	// Uplink says that the stored pipelines ran with an output_broker, or that those which are retiring did.
	Uplink bool
	// NothingToRepeat says that Weir has stopped cleanly with no output left, so that none of its next output can have been published before.
	NothingToRepeat bool
	// Former lists the sessions under other client ids that are yet to be drained, the oldest first.
	Former []FormerSession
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
	Tagged, Outdated                  []string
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

func (s *Session) encode(out *wire.Encoder) {
	out.Text(s.ClientID)
	out.Text(s.Name)
	encodeTexts(out, s.Filters)
	encodeTexts(out, s.Granted)
	out.Bool(s.Uplink)
	out.Bool(s.NothingToRepeat)
	encodeTexts(out, s.Floods)
	encodeTexts(out, s.Retired)
	encodeTexts(out, s.Tagged)
	encodeTexts(out, s.Outdated)
	out.Len(len(s.Former))
	for _, f := range s.Former {
		out.Text(f.Address)
		out.Text(f.ClientID)
		encodeTexts(out, f.Filters)
		encodeTexts(out, f.Tagged)
	}
}

func decodeSession(in *wire.Decoder) (s Session) {
	s.ClientID, s.Name, s.Filters, s.Granted, s.Uplink = in.Text(), in.Text(), decodeTexts(in), decodeTexts(in), in.Bool()
	if in.More() { // format 2 ends here
		s.NothingToRepeat, s.Floods, s.Retired = in.Bool(), decodeTexts(in), decodeTexts(in)
		s.Tagged, s.Outdated = decodeTexts(in), decodeTexts(in)
		for range in.Len() {
			s.Former = append(s.Former, FormerSession{in.Text(), in.Text(), decodeTexts(in), decodeTexts(in)})
		}
	}
	return s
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
