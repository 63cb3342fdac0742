package suggest

import (
	"io"
	"slices"
	"time"

	"github.com/golang/snappy"

	"weir/internal/offline/capture"
	"weir/message/wire"
)

// recording keeps a capture in memory, to be gone through several times. A pipe cannot be read
// again, and parsing a file again costs more than the analysis does. Compressed, it takes about
// a fifth of the memory that the records would.
type recording struct {
	blocks [][]byte
	open   wire.Encoder
	length int
}

func (c *recording) add(r *capture.Record) {
	const blockSize = 64 << 10
	c.length++
	c.open.Int(r.At.UnixNano())
	c.open.Message(r.Message)
	c.open.Bool(r.Retained)
	if len(c.open.Bytes) >= blockSize {
		c.seal()
	}
}

func (c *recording) seal() {
	c.blocks = append(c.blocks, slices.Clone(snappy.Encode(nil, c.open.Bytes)))
	c.open.Bytes = c.open.Bytes[:0]
}

// player reads a sealed recording from its start, and reports what share it has read.
type player struct {
	blocks [][]byte
	report func(done float64)
	// liveOnly skips the retained replays.
	liveOnly bool
	played   int
	buffer   []byte
	block    wire.Decoder
}

// Read returns the next record, or io.EOF.
func (p *player) Read() (capture.Record, error) {
	for {
		if r, err := p.next(); err != nil || !r.Retained || !p.liveOnly {
			return r, err
		}
	}
}

func (p *player) next() (r capture.Record, err error) {
	for !p.block.More() {
		if p.played == len(p.blocks) {
			return r, io.EOF
		}
		p.report(ratio(p.played, len(p.blocks)))
		if p.buffer, err = snappy.Decode(p.buffer[:cap(p.buffer)], p.blocks[p.played]); err != nil {
			return r, err
		}
		p.block = *wire.NewDecoder(p.buffer)
		p.played++
	}
	r.At = time.Unix(0, p.block.Int())
	r.Message = p.block.Message()
	r.Retained = p.block.Bool()
	return r, p.block.Err()
}
