package storetest

import (
	"weir/message/wire"
	"weir/processor"
)

// State is an engine as a store.State.
type State struct{ *processor.Engine }

func (e State) Save(out *wire.Encoder, size int, waiting bool) (more bool) {
	if !waiting {
		size = 0
	}
	e.Engine.Save(out, size)
	return waiting && e.Unsaved()
}

func (e State) StoredBytes() int64 { return e.HeldBytes() }
