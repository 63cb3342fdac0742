package main

import (
	"errors"
	"fmt"
	"time"

	"weir/internal/dev/testbed"
)

// withReadyWeir gives use a Weir whose windows stay open.
func (b *bench) withReadyWeir(use func(*rig) error) error {
	return b.withRig(b.weirStep(noOutput, "window: {time: 1h}", "pipelines:", "limits: {held: 1GiB}\npipelines:"), func(r *rig) error {
		if err := r.awaitReady(); err != nil {
			return err
		}
		return use(r)
	})
}

func (b *bench) idle() measure {
	return measure{[]string{"Resident memory, MiB", "Wake-ups a second", "Bytes written"}, func() (values []float64, err error) {
		err = b.withReadyWeir(func(r *rig) error {
			time.Sleep(settleTime)
			before, errBefore := usageOf(r.subject)
			time.Sleep(b.length)
			after, errAfter := usageOf(r.subject)
			used := after.since(before)
			values = []float64{mebibytes(used.resident), float64(used.wakeUps) / b.length.Seconds(), float64(used.written)}
			return errors.Join(errBefore, errAfter)
		})
		return values, err
	}}
}

// fillRate is about as fast as the broker carries messages beside a busy Weir.
const fillRate = 50_000

// fill sends a load, and waits until Weir has taken all of it.
func (r *rig) fill(l load) error {
	log, err := l.generateWithin(l.length+testbed.Patience, r.generator)
	if err != nil {
		return err
	}
	if len(log.after) < l.messages() || !testbed.Until(func() bool { return r.metric(`messages_received_total{pipeline="bench"}`) == float64(l.messages()) }) {
		return fmt.Errorf("%w: it has not taken %d messages", errBehind, l.messages())
	}
	time.Sleep(settleTime)
	return nil
}

// peakAndRestart returns the peak memory so far, the seconds until a restarted Weir shows
// a count in a metric, and its peak memory then.
func (r *rig) peakAndRestart(metric string, count int) ([]float64, error) {
	running, err := usageOf(r.subject)
	if err != nil {
		return nil, err
	}
	took, err := r.restart(func() bool { return r.metric(metric) == float64(count) })
	if err != nil {
		return nil, err
	}
	restarted, err := usageOf(r.subject)
	return []float64{mebibytes(running.peak), took.Seconds(), mebibytes(restarted.peak)}, err
}

// holding sends each device two messages, so that the peak includes the garbage of replacing them.
func (b *bench) holding(name string, groups int) measure {
	l := load{rate: fillRate, devices: groups, length: time.Duration(2*groups/fillRate) * time.Second}
	names := []string{name + ": peak memory, MiB", name + ": restart, s", name + ": peak memory of the restart, MiB"}
	return measure{names, func() (values []float64, err error) {
		err = b.withReadyWeir(func(r *rig) error {
			if err := r.fill(l); err != nil {
				return err
			}
			values, err = r.peakAndRestart("held_messages", groups)
			return err
		})
		return values, err
	}}
}
