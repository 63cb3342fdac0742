package suggest

import (
	"encoding/binary"
	"io"
	"slices"
	"time"

	"github.com/golang/snappy"

	"weir/internal/offline/capture"
)

const blockSize = 64 << 10

// tape keeps a capture in memory, compressed, so that one from a pipe can be gone
// through again too.
type tape struct {
	blocks [][]byte
	open   []byte
	length int
}

func (t *tape) add(r *capture.Record) {
	t.length++
	t.open = binary.AppendUvarint(t.open, uint64(r.At.UnixNano()))
	for _, text := range [...]string{r.Topic, r.Payload} {
		t.open = append(binary.AppendUvarint(t.open, uint64(len(text))), text...)
	}
	if t.open = append(t.open, 0); r.Retained {
		t.open[len(t.open)-1] = 1
	}
	if len(t.open) >= blockSize {
		t.seal()
	}
}

func (t *tape) seal() {
	if len(t.open) > 0 {
		t.blocks, t.open = append(t.blocks, slices.Clone(snappy.Encode(nil, t.open))), t.open[:0]
	}
}

// play starts from the beginning, and reports what share has been played.
func (t *tape) play(report func(done float64)) *player {
	t.seal()
	return &player{blocks: t.blocks, report: report}
}

// head returns about the first length records, or all if there are no more.
func (t *tape) head(length int) *tape {
	if t.seal(); length >= t.length {
		return t
	}
	return &tape{blocks: t.blocks[:1+length*len(t.blocks)/t.length], length: length}
}

type player struct {
	blocks [][]byte
	report func(done float64)
	played int
	block  []byte
	at     int
}

// Read returns the next record, or io.EOF.
func (p *player) Read() (r capture.Record, err error) {
	if p.at == len(p.block) {
		if p.played == len(p.blocks) {
			return r, io.EOF
		}
		p.report(float64(p.played) / float64(len(p.blocks)))
		if p.block, err = snappy.Decode(p.block[:cap(p.block)], p.blocks[p.played]); err != nil {
			return r, err
		}
		p.played, p.at = p.played+1, 0
	}
	r.At = time.Unix(0, p.number())
	r.Topic = p.text()
	r.Payload = p.text()
	r.Retained = p.number() == 1
	return r, nil
}

func (p *player) number() int64 {
	n, size := binary.Uvarint(p.block[p.at:])
	p.at += size
	return int64(n)
}

func (p *player) text() string {
	length := int(p.number())
	p.at += length
	return string(p.block[p.at-length : p.at])
}
