package store

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"weir/message"
	"weir/message/clock"
	"weir/message/wire"
)

// segment is a file of waiting messages. It gets its name once it is whole, and never changes. Ahead of
// the outbox's head its numbers have no gap, so that its name says all that a start needs to know.
type segment struct {
	lane Lane
	span
	// bytes is what its messages count against limits.outbox.
	bytes int64
	// damaged says that it has been reported, and stays on disk after it has drained.
	damaged bool
	// lost says that its file has been removed. It stays in the lists, and is empty.
	lost bool
	// parkedBytes is the part of bytes that is parked.
	parkedBytes int64
}

func (s segment) name() string {
	name := fmt.Sprintf("%s%s-%d-%d-%d", segmentPrefix, s.lane, s.first, s.end, s.bytes)
	if s.damaged {
		name += damagedSuffix
	}
	return name
}

func parseSegmentName(name string) (s segment, ok bool) {
	s.damaged = strings.HasSuffix(name, damagedSuffix)
	for _, s.lane = range Lanes {
		if numbers, found := strings.CutPrefix(name, segmentPrefix+s.lane.String()+"-"); found {
			_, err := fmt.Sscanf(numbers, "%d-%d-%d", &s.first, &s.end, &s.bytes)
			return s, err == nil && s.count() > 0 && s.name() == name
		}
	}
	return s, false
}

// read returns the messages that are whole, and how many bytes hold none.
func (s segment) read(store *Store) (entries []entry, unreadable int64, err error) {
	if names, err := store.disk.Names(); err != nil || !slices.Contains(names, s.name()) {
		return nil, 0, cmp.Or(err, fs.ErrNotExist) // until ReplaceMissing has found out
	}
	file, err := store.disk.Open(s.name())
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return nil, 0, err
	}
	records, next, unreadable := newScanner(salvage{file}, 0, size, size), s.first, size
	for records.scan() {
		in := wire.NewDecoder(records.record.body)
		kind := in.Uint()
		if lane, e := store.decodeOutput(in); in.Err() == nil && kind == recordOutput && lane == s.lane && e.Number >= next && e.Number < s.end {
			entries, next = append(entries, e), e.Number+1
			unreadable -= records.record.end() - records.record.offset
		}
	}
	return entries, unreadable, records.err
}

// outputRecord encodes a message as the log and segments have it, in the scratch space.
func (s *Store) outputRecord(lane Lane, e *entry) []byte {
	out := s.begin(recordOutput)
	out.Uint(uint64(lane))
	out.Uint(e.Number)
	out.Message(e.Message)
	out.Uint(uint64(e.QoS))
	out.Bool(e.Retain)
	out.Text(e.Pipeline)
	out.Uint(uint64(e.Suspicion))
	out.Int(int64(e.Added))
	if e.Once || e.Expiry != nil {
		out.Bool(e.Once)
	}
	if e.Expiry != nil {
		out.Int(int64(e.Expiry.At))
		out.Text(e.Expiry.Group)
	}
	return out.Bytes
}

// decodeOutput takes a message of format 2, which has no time, to be as old as the store is open.
func (s *Store) decodeOutput(in *wire.Decoder) (Lane, entry) {
	lane, e := decodeLane(in), entry{Number: in.Uint(), Added: s.opened, Outgoing: decodeOutgoing(in)}
	if in.More() {
		e.Suspicion, e.Added = message.Suspicion(in.Uint()), clock.Steady(in.Int())
	}
	e.Once = in.More() && in.Bool()
	if in.More() {
		e.Expiry = &message.Expiry{At: clock.Steady(in.Int()), Group: in.Text()}
	}
	return lane, e
}

func decodeOutgoing(in *wire.Decoder) message.Outgoing {
	return message.Outgoing{Message: in.Message(), QoS: byte(in.Uint()), Retain: in.Bool(), Pipeline: in.Text()}
}

func decodeLane(in *wire.Decoder) Lane {
	lane := in.Uint()
	if lane >= laneCount {
		in.Fail(wire.ErrMalformed)
		return 0
	}
	return Lane(lane)
}
