package main

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// wear is what a subject costs at a low rate, from each run.
type wear struct{ cpu, syncs, written samples }

// compareLowRate runs the subjects at the same time, each on its own broker, since none comes near to filling a core.
func (b *bench) compareLowRate(subjects []*subject, l load) error {
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return s.name == nodeREDName })
	all, errs := make([]wear, len(subjects)), make([]error, len(subjects))
	for range b.runs {
		var running sync.WaitGroup
		for i, s := range subjects {
			running.Go(func() { errs[i] = b.lowRateTrial(s.withWindow(b.window), l, &all[i]) })
		}
		running.Wait()
		if errors.Join(errs...) != nil {
			return errors.Join(errs...)
		}
	}
	var peer samples
	if i := slices.IndexFunc(subjects, isTelegraf); i >= 0 {
		peer = all[i].cpu
	}
	printHeading(fmt.Sprintf("%d a second, QoS %d", l.rate, l.qos), "CPU, ms a second", "Times less than Telegraf", "Syncs a second", "GB written a day")
	for i, w := range all {
		printRow(subjects[i].name, w.cpu.String(), peer.over(w.cpu), w.syncs.String(), w.written.String())
	}
	return nil
}

// lowRateTrial measures for one window at least, from when every device has been heard.
func (b *bench) lowRateTrial(s *subject, l load, w *wear) error {
	const syncCount = "state_sync_duration_seconds_count"
	warm := warmUp + time.Duration(l.devices)*time.Second/time.Duration(l.rate)
	measured := max(b.window, b.length)
	l.length = warm + measured
	return b.withRig(s, func(r *rig) error {
		time.Sleep(settleTime) // a probe would take a whole window
		syncsBefore := r.metric(syncCount)
		_, used, err := r.meter(l, warm)
		if err != nil {
			return err
		}
		if _, counts, _, err := l.identify(r.heard()); err != nil {
			return err
		} else if least, most := slices.Min(counts), slices.Max(counts); least < 1 || most > int(l.length/b.window)+1 {
			return fmt.Errorf("%w: from %d to %d messages of each device", errWrong, least, most)
		}
		seconds := measured.Seconds()
		w.cpu = append(w.cpu, milliseconds(used.cpu)/seconds)
		if syncsBefore >= 0 {
			w.syncs = append(w.syncs, (r.metric(syncCount)-syncsBefore)/l.length.Seconds())
			w.written = append(w.written, float64(used.written)/seconds*(24*time.Hour).Seconds()/1e9)
		}
		progress("%s at %d a second: %v of CPU, %d bytes written", s.name, l.rate, used.cpu, used.written)
		return nil
	})
}
