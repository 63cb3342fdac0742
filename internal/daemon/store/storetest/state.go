package storetest

import "weir/processor"

// State is an engine as a store.State.
type State struct{ *processor.Engine }
