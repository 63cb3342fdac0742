package store

import (
	"slices"

	"weir/message/wire"
)

// Session is what must be remembered of the subscriber's MQTT session.
type Session struct {
	// ClientID is the generated id, whether or not a configured one is used instead.
	ClientID string
	// Broker says whose session the filters belong to. It is empty after format 1.
	Broker string
	// Filters holds all that the broker may have on record as subscribed, and Granted what it is known to have.
	Filters, Granted []string
	// Floods are the filters with many retained messages.
	Floods []string
	// Uplink says that the stored pipelines ran with an output_broker.
	Uplink bool
	// NothingToRepeat says that Weir has stopped cleanly with no output left, so that none of its next output can have been published before.
	NothingToRepeat bool
}

// Session returns the session as last set.
func (s *Store) Session() Session { return s.session }

// SetSession changes the session as of the next Commit.
func (s *Store) SetSession(session Session) {
	if old := &s.session; session.ClientID != old.ClientID || session.Broker != old.Broker || session.Uplink != old.Uplink || session.NothingToRepeat != old.NothingToRepeat ||
		!slices.Equal(session.Filters, old.Filters) || !slices.Equal(session.Granted, old.Granted) ||
		!slices.Equal(session.Floods, old.Floods) {
		s.session, s.sessionChanged = session, true
	}
}

// saveSession writes the session twice, since all that the broker has queued hangs on it.
func (s *Store) saveSession(log *logFile) {
	out := s.begin(recordSession)
	out.Text(s.session.ClientID)
	out.Text(s.session.Broker)
	encodeTexts(out, s.session.Filters)
	encodeTexts(out, s.session.Granted)
	out.Bool(s.session.Uplink)
	out.Bool(s.session.NothingToRepeat)
	encodeTexts(out, s.session.Floods)
	log.append(out.Bytes)
	log.append(out.Bytes)
}

func decodeSession(in *wire.Decoder) Session {
	s := Session{ClientID: in.Text(), Broker: in.Text(), Filters: decodeTexts(in), Granted: decodeTexts(in), Uplink: in.Bool()}
	if in.More() { // format 2 ends here
		s.NothingToRepeat, s.Floods = in.Bool(), decodeTexts(in)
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
