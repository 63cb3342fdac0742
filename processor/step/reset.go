package step

import "weir/message/clock"

// resettable is a deadband with reset_on. A reset only counts up, so that it costs the same for any number of
// groups: each forgets at its next message. The count is not stored, and so all forget at a start too.
type resettable struct {
	*deadbandStep
	resets uint64
}

// sinceReset is what a deadband knows of a group, and as of how many resets.
type sinceReset struct {
	lastPassed
	resets uint64
}

func startResettable(d *deadbandStep) Step {
	r := &resettable{deadbandStep: d, resets: 1}
	step := start[sinceReset](r)
	step.Reset = func() { r.resets++ }
	return step
}

func (r *resettable) take(t Turn, state *sinceReset, m Item) Fate {
	if state.resets != r.resets {
		*state = sinceReset{resets: r.resets}
	}
	return r.deadbandStep.take(t, &state.lastPassed, m)
}

func (*resettable) expire(_ Turn, state *sinceReset, _ clock.Steady) { *state = sinceReset{} }
