package mqttio

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	readBufferSize = 128 << 10
	// headerAllowance is what a PUBLISH may take beyond limits.payload before it is
	// cut: the longest topic, and as much again for properties.
	headerAllowance = 128 << 10

	publishType    = 3
	maxLengthBytes = 4
)

var errMalformedPacket = errors.New("the broker sent a malformed packet; is this an MQTT port, and is TLS set as it expects?")

// packetReader buffers a connection and hands it on in whole packets. Knowing where
// they end lets it tell when a batch of messages is over, and drop the payload of
// an oversize message before paho allocates it twice.
type packetReader struct {
	source    io.Reader
	gathering *gatherer // may be nil
	inbox     *Inbox    // nil on a publisher's connection
	mqtt5     bool
	closed    <-chan struct{}

	// buffer[start:whole] is whole packets, and buffer[whole:end] the start of the next.
	buffer            []byte
	start, whole, end int
	// discard counts the bytes still to come of a payload that was cut.
	discard int

	// announced counts the messages handed to paho; delivered, those it has handed back.
	announced atomic.Uint64
	delivered uint64
	cutMutex  sync.Mutex
	cut       []uint64 // the numbers of the announced messages that were cut
	anyCut    atomic.Bool
}

func newPacketReader(source io.Reader, gathering *gatherer, inbox *Inbox, mqtt5 bool, closed <-chan struct{}) *packetReader {
	return &packetReader{source: source, gathering: gathering, inbox: inbox, mqtt5: mqtt5, closed: closed, buffer: make([]byte, readBufferSize)}
}

func (r *packetReader) Read(p []byte) (int, error) {
	for r.start == r.whole {
		if err := r.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.buffer[r.start:r.whole])
	r.start += n
	return n, nil
}

// fill reads once from the source. This is where a full inbox pushes back on the broker.
func (r *packetReader) fill() error {
	if r.inbox != nil && !r.inbox.waitForRoom(r.closed) {
		return io.ErrClosedPipe
	}
	partial := r.buffer[r.whole:r.end]
	switch {
	case len(partial) == len(r.buffer):
		r.buffer = append(r.buffer, make([]byte, len(r.buffer))...)
	case len(r.buffer) > readBufferSize && len(partial) == 0:
		r.buffer = make([]byte, readBufferSize)
	case r.whole > 0:
		copy(r.buffer, partial)
	}
	r.start, r.whole, r.end = 0, 0, len(partial)
	n, err := r.source.Read(r.buffer[r.end:])
	if n == 0 {
		return err
	}
	if r.end += n; r.inbox != nil {
		r.inbox.echoes.linkAlive.Store(true)
	}
	return r.scan()
}

// scan moves whole past the packets that are complete.
func (r *packetReader) scan() error {
	var found tally
	defer func() {
		r.announced.Add(uint64(found.messages))
		r.gathering.observe(found, time.Now())
	}()
	for {
		if dropped := min(r.discard, r.end-r.whole); dropped > 0 {
			r.end = r.whole + copy(r.buffer[r.whole:], r.buffer[r.whole+dropped:r.end])
			r.discard -= dropped
		}
		packet := r.buffer[r.whole:r.end]
		if len(packet) < 2 {
			return nil
		}
		length, lengthBytes := binary.Uvarint(packet[1:min(len(packet), 1+maxLengthBytes)])
		if lengthBytes == 0 && len(packet) <= maxLengthBytes {
			return nil
		}
		size, isPublish, qos := 1+lengthBytes+int(length), packet[0]>>4 == publishType, packet[0]>>1&3
		oversize := int64(length) > r.payloadLimit()+headerAllowance
		switch {
		case lengthBytes <= 0 || (oversize && !isPublish):
			return errMalformedPacket
		case oversize:
			if size = r.cutPayload(packet, 1+lengthBytes, size, qos); size == 0 {
				return nil
			}
			r.noteCut(r.announced.Load() + uint64(found.messages) + 1)
		case size > len(packet):
			return nil
		}
		if r.whole += size; isPublish {
			found.add(size, qos)
		}
	}
}

func (r *packetReader) payloadLimit() int64 {
	if r.inbox == nil {
		return 0
	}
	return r.inbox.payloadLimit.Load()
}

// cutPayload rewrites a PUBLISH to hold only its topic and packet id, and returns
// its new size, or zero if those have not all arrived.
func (r *packetReader) cutPayload(packet []byte, bodyAt, size int, qos byte) int {
	if len(packet) < bodyAt+2 {
		return 0
	}
	kept := 2 + int(binary.BigEndian.Uint16(packet[bodyAt:]))
	if qos > 0 {
		kept += 2
	}
	if r.mqtt5 {
		kept++
	}
	if len(packet) < bodyAt+kept {
		return 0
	}
	if r.mqtt5 {
		packet[bodyAt+kept-1] = 0 // no properties
	}
	cutSize := copy(packet, slices.Concat(binary.AppendUvarint([]byte{packet[0]}, uint64(kept)), packet[bodyAt:bodyAt+kept]))
	r.discard = size - cutSize
	return cutSize
}

func (r *packetReader) noteCut(number uint64) {
	r.cutMutex.Lock()
	defer r.cutMutex.Unlock()
	r.cut = append(r.cut, number)
	r.anyCut.Store(true)
}

// deliver takes each message that paho hands back, in order.
func (r *packetReader) deliver(d Delivery) {
	if r.inbox == nil {
		return
	}
	r.delivered++
	if r.anyCut.Load() {
		r.cutMutex.Lock()
		if d.Oversize = r.cut[0] == r.delivered; d.Oversize {
			r.cut = r.cut[1:]
			r.anyCut.Store(len(r.cut) > 0)
		}
		r.cutMutex.Unlock()
	}
	r.inbox.add(d, r.delivered < r.announced.Load())
}
