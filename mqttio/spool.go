package mqttio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"weir/message/wire"
)

// maxSpool is the size from which a spool sheds QoS 0 messages, as a broker's queue would.
// Those above QoS 0 are bounded by the broker, which waits for their acknowledgement.
const maxSpool = 256 << 20

// SpoolPlace is where an inbox may put a temporary file. The zero value is the system's folder for those.
type SpoolPlace struct {
	Dir string
	// Spare, unless nil, tells how many more bytes may be taken there.
	Spare func() int64
}

var errNoRoom = errors.New("no space left")

// spool keeps batches of messages in a temporary file. It need not survive the process,
// since none of them is acknowledged.
type spool struct {
	place SpoolPlace
	file  *os.File // nil until needed
	// The batches lie from start to end, each after its length.
	start, end int64
	messages   int
}

const spoolLengthSize = 4

func (s *spool) isEmpty() bool { return s.messages == 0 }

// add returns how many it has kept. It may shed QoS 0 messages, and fails rather than lose another.
func (s *spool) add(batch []Delivery) (kept int, err error) {
	isSheddable := func(d Delivery) bool { return d.QoS == 0 }
	if s.end >= maxSpool {
		batch = slices.DeleteFunc(batch, isSheddable)
	}
	if len(batch) == 0 {
		return 0, nil
	}
	if err = s.write(batch); err == nil {
		return len(batch), nil
	}
	if len(slices.DeleteFunc(batch, isSheddable)) > 0 {
		return 0, fmt.Errorf("cannot keep paused input on disk: %w", err)
	}
	return 0, nil
}

func (s *spool) write(batch []Delivery) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.place.Dir, "input-*.tmp"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // Windows refuses, and leaves it to reset
	}
	out := wire.Encoder{Bytes: make([]byte, spoolLengthSize)}
	for i := range batch {
		d := &batch[i]
		out.Message(d.Message)
		for _, number := range []uint64{uint64(d.QoS), uint64(d.Receipt.ID), d.Receipt.Hash, d.link} {
			out.Uint(number)
		}
		for _, flag := range []bool{d.Retained, d.Oversize, d.Reminder, d.Repeat} {
			out.Bool(flag)
		}
	}
	if s.place.Spare != nil && s.place.Spare() < int64(len(out.Bytes)) {
		return errNoRoom
	}
	binary.LittleEndian.PutUint32(out.Bytes, uint32(len(out.Bytes)-spoolLengthSize))
	if _, err := s.file.WriteAt(out.Bytes, s.end); err != nil {
		return err
	}
	s.end += int64(len(out.Bytes))
	s.messages += len(batch)
	return nil
}

// take returns the oldest batch. After an error the spool is empty, and lost says what it held.
func (s *spool) take() (batch []Delivery, lost int, err error) {
	if batch, err = s.read(); err != nil {
		defer s.reset()
		return nil, s.messages, fmt.Errorf("cannot read %d messages of paused input back from disk: %w", s.messages, err)
	}
	if s.messages -= len(batch); s.isEmpty() {
		s.reset()
	}
	return batch, 0, nil
}

func (s *spool) read() (batch []Delivery, err error) {
	var length [spoolLengthSize]byte
	if _, err := s.file.ReadAt(length[:], s.start); err != nil {
		return nil, err
	}
	data := make([]byte, min(int64(binary.LittleEndian.Uint32(length[:])), s.end))
	if _, err := s.file.ReadAt(data, s.start+spoolLengthSize); err != nil {
		return nil, err
	}
	s.start += spoolLengthSize + int64(len(data))
	in := wire.NewDecoder(data)
	for in.More() {
		var d Delivery
		d.Message, d.QoS, d.Receipt, d.link = in.Message(), byte(in.Uint()), Receipt{uint16(in.Uint()), in.Uint()}, in.Uint()
		d.Retained, d.Oversize, d.Reminder, d.Repeat = in.Bool(), in.Bool(), in.Bool(), in.Bool()
		batch = append(batch, d)
	}
	return batch, in.Err()
}

func (s *spool) reset() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
	*s = spool{place: s.place}
}
