package store

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"weir/message"
)

var errDamagedParking = errors.New("a file of waiting messages is damaged")

// parking is what an outbox keeps behind its head: the messages of topics that a broker does not take for now.
//
// They are not copied, so parking needs no room. The log says only from which number on a topic's messages
// count. All else here is an index, which a start rebuilds by reading the segments behind the head.
type parking struct {
	topics   map[string]*parkedTopic
	messages int
	bytes    int64

	// segments hold parked messages, and recent the newer ones, among some that are settled.
	segments []*segment
	// fileBytes and filedBytes sum up the segments' bytes and parkedBytes.
	fileBytes, filedBytes int64
	recent                []entry
	recentBytes           int64
	reading               cache

	// changed holds the topics whose first number the log lacks. Unsynced says that the log may not yet tell of a new one.
	changed  map[string]bool
	unsynced bool
}

type parkedTopic struct {
	first   uint64
	numbers []uint64
	bytes   int64
}

// ParkedTopics lists the topics that have parked messages.
func (o *Outbox) ParkedTopics() []string { return slices.Sorted(maps.Keys(o.parked.topics)) }

// ParkedSize counts the parked topics, and their messages.
func (o *Outbox) ParkedSize() (topics, messages int) { return len(o.parked.topics), o.parked.messages }

// Parked returns the numbers of a topic's parked messages, and what they count against limits.outbox.
func (o *Outbox) Parked(topic string) (numbers []uint64, bytes int64) {
	if t := o.parked.topics[topic]; t != nil {
		return t.numbers, t.bytes
	}
	return nil, 0
}

// Park moves the head on, and keeps its message as the last of a parked topic.
func (o *Outbox) Park(m *message.Queued) {
	p := &o.parked
	if p.topics[m.Topic] == nil {
		p.topics[strings.Clone(m.Topic)], p.unsynced = &parkedTopic{first: m.Number}, true
		o.noteParkedChange(m.Topic)
	}
	p.index(m)
	if at := reaching(o.segments, m.Number); at < len(o.segments) {
		p.pin(o.segments[at], m.SizeInOutbox())
	} else {
		p.keep(*m)
	}
	o.advance(m.Number + 1)
}

// ReadParked returns a parked message. It may read a file, and TakeReadFailure says if that fails.
func (o *Outbox) ReadParked(number uint64) (message.Queued, bool) {
	p := &o.parked
	entries := p.recent
	if at := reaching(p.segments, number); at < len(p.segments) {
		if !o.load(&p.reading, p.segments[at]) {
			return entry{}, false
		}
		entries = p.reading.entries
	}
	entries = from(entries, number)
	if len(entries) > 0 && entries[0].Number == number {
		return entries[0], true
	}
	o.store.readFailure = cmp.Or(o.indexParked(), errDamagedParking)
	return entry{}, false
}

func (o *Outbox) settleParked(m *message.Queued) {
	p := &o.parked
	t, size := p.topics[m.Topic], m.SizeInOutbox()
	if t == nil || t.numbers[0] != m.Number {
		return // damage has taken it meanwhile
	}
	t.first, t.numbers, t.bytes = m.Number+1, t.numbers[1:], t.bytes-size
	p.messages, p.bytes = p.messages-1, p.bytes-size
	if len(t.numbers) == 0 {
		delete(p.topics, m.Topic)
	}
	o.noteParkedChange(m.Topic)
	if at := reaching(p.segments, m.Number); at < len(p.segments) {
		p.pin(p.segments[at], -size)
		o.unpinIfEmpty(at)
	} else if p.recentBytes > 2*(p.bytes-p.filedBytes) {
		p.sweep()
	}
	if p.messages == 0 {
		p.reading = cache{}
	}
}

func (o *Outbox) noteParkedChange(topic string) {
	if o.store.disk == nil {
		return
	}
	if o.parked.changed == nil {
		o.parked.changed = map[string]bool{}
	}
	o.parked.changed[topic] = true
}

func (o *Outbox) unpinIfEmpty(at int) {
	p := &o.parked
	s := p.segments[at]
	if s.parkedBytes > 0 {
		return
	}
	p.segments, p.fileBytes = slices.Delete(p.segments, at, at+1), p.fileBytes-s.bytes
	if s.end <= o.head {
		o.drain(s)
	}
}

// indexParked finds the parked messages anew, after a start or after damage.
func (o *Outbox) indexParked() error {
	p := &o.parked
	found, lowest := parking{topics: map[string]*parkedTopic{}}, o.head
	for name, t := range p.topics {
		found.topics[name], lowest = &parkedTopic{first: t.first}, min(lowest, t.first)
	}
	parkedBytes := make([]int64, len(p.segments))
	for i := reaching(p.segments, lowest); i < len(p.segments) && len(p.topics) > 0; i++ {
		if !o.load(&p.reading, p.segments[i]) {
			return o.store.TakeReadFailure()
		}
		parkedBytes[i] = found.indexAll(p.reading.entries, o.head)
	}
	p.sweep()
	found.indexAll(p.recent, o.head)
	p.topics, p.messages, p.bytes, p.reading = found.topics, found.messages, found.bytes, cache{}
	for i, s := range slices.Backward(slices.Clone(p.segments)) {
		p.pin(s, parkedBytes[i]-s.parkedBytes)
		o.unpinIfEmpty(i)
	}
	for name, t := range p.topics {
		if len(t.numbers) == 0 {
			delete(p.topics, name)
			o.noteParkedChange(name)
		}
	}
	return nil
}

func (p *parking) indexAll(entries []entry, head uint64) (bytes int64) {
	before := p.bytes
	for i := range entries {
		if e := &entries[i]; e.Number < head && p.holds(e) {
			p.index(e)
		}
	}
	return p.bytes - before
}

func (p *parking) index(e *entry) {
	t, size := p.topics[e.Topic], e.SizeInOutbox()
	t.numbers, t.bytes = append(t.numbers, e.Number), t.bytes+size
	p.messages, p.bytes = p.messages+1, p.bytes+size
}

// holds reports whether a message behind the head is parked.
func (p *parking) holds(e *entry) bool {
	t := p.topics[e.Topic]
	return t != nil && e.Number >= t.first
}

// restore takes what saveParked wrote.
func (p *parking) restore(topic string, firstPlusOne uint64) {
	if firstPlusOne == 0 {
		delete(p.topics, topic)
	} else {
		p.topics[topic] = &parkedTopic{first: firstPlusOne - 1}
	}
}

func (p *parking) takeChanged() []string {
	changed := slices.Sorted(maps.Keys(p.changed))
	p.changed = nil
	return changed
}

func (p *parking) keep(e entry) {
	p.recent, p.recentBytes = append(p.recent, e), p.recentBytes+e.SizeInOutbox()
}

// sweep lets go of the messages in memory that are settled.
func (p *parking) sweep() {
	all := p.recent
	p.recent, p.recentBytes = nil, 0
	for i := range all {
		if p.holds(&all[i]) {
			p.keep(all[i])
		}
	}
}

// file takes note of a segment that holds the first n messages in memory.
func (p *parking) file(s *segment, n int) {
	p.recent, p.recentBytes = withoutFirst(p.recent, n), p.recentBytes-s.bytes
	p.pin(s, s.bytes)
}

// pin changes what a segment holds of parked messages. One that is new to the parking must be the latest.
func (p *parking) pin(s *segment, more int64) {
	if !p.pins(s) {
		p.segments, p.fileBytes = append(p.segments, s), p.fileBytes+s.bytes
	}
	s.parkedBytes += more
	p.filedBytes += more
}

func (p *parking) pins(s *segment) bool {
	at := reaching(p.segments, s.first)
	return at < len(p.segments) && p.segments[at] == s
}
