package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

const standardRate, standardDevices = 10_000, 1000

func isTelegraf(s *subject) bool { return s.name == telegrafName }

// compareCost takes the subjects in turn within each run, so that a change in the machine affects all alike.
func (b *bench) compareCost(subjects []*subject, title string, qos byte) error {
	type results struct {
		cpu, memory, lateness samples
		behind                int
	}
	all := make([]results, len(subjects))
	for range b.runs {
		for i, s := range subjects {
			o, err := b.trial(s, load{rate: standardRate, devices: standardDevices, qos: qos, length: b.length})
			progress("%s, %s: %v a message, %v late; %v", title, s.name, o.cpuPerMessage, o.lateness, firstLine(err))
			r := &all[i]
			if errors.Is(err, errBehind) {
				r.behind++
				continue
			} else if err != nil {
				return err
			}
			r.cpu, r.memory = append(r.cpu, microseconds(o.cpuPerMessage)), append(r.memory, mebibytes(o.peakMemory))
			r.lateness = append(r.lateness, milliseconds(o.lateness))
		}
	}
	printHeading(title, "CPU per message, µs", "Times less than Telegraf", "Peak memory, MiB", "Lateness p99, ms")
	var peer samples
	if i := slices.IndexFunc(subjects, isTelegraf); i >= 0 {
		peer = all[i].cpu
	}
	for i, r := range all {
		name := subjects[i].name
		if r.behind > 0 {
			name += fmt.Sprintf(" (fell behind in %d of %d runs)", r.behind, b.runs)
		}
		printRow(name, r.cpu.String(), peer.over(r.cpu), r.memory.String(), r.lateness.String())
	}
	return nil
}

func (b *bench) compareRate(subjects []*subject) error {
	const length = 3 * time.Second
	rows := [][]string{}
	search := func(name string, attempt func(load) error) error {
		var rates samples
		from := float64(2 * standardRate)
		for range b.runs {
			rate, err := highestRate(from, func(rate int) error {
				err := attempt(load{rate: rate, devices: standardDevices, qos: 0, length: length})
				progress("%s at %d a second: %v", name, rate, firstLine(err))
				return err
			})
			if err != nil {
				return err
			}
			rates, from = append(rates, rate/1000), max(rate, standardRate)
		}
		rows = append(rows, []string{name, rates.String()})
		return nil
	}
	for _, s := range subjects {
		if err := search(s.name, func(l load) error { _, err := b.trial(s, l); return err }); err != nil {
			return err
		}
	}
	if err := search("Mosquitto, to a subscriber that only reads", func(l load) error { _, err := b.brokerAlone(l); return err }); err != nil {
		return err
	}
	printHeading("Highest sustained rate, QoS 0", "Thousand messages a second")
	for _, row := range rows {
		printRow(row...)
	}
	return nil
}

// highestRate returns a rate that is sustained, while one a tenth higher is not.
func highestRate(from float64, attempt func(rate int) error) (float64, error) {
	const step, precision, lowest, highest = 1.45, 1.1, 2000, 2_000_000
	good, bad := 0.0, math.Inf(1)
	for rate := from; bad > good*precision && rate >= lowest && rate <= highest; {
		switch err := attempt(int(rate)); {
		case err == nil:
			good = rate
		case errors.Is(err, errBehind):
			bad = rate
		default:
			return 0, err
		}
		rate = min(good*step, math.Sqrt(good*bad))
		if good == 0 {
			rate = bad / step
		}
	}
	return good, nil
}

// brokerAlone is a trial with no subject. It returns the 99th percentile of the delay.
func (b *bench) brokerAlone(l load) (delay time.Duration, err error) {
	l.length += warmUp
	err = b.withRig(nil, func(r *rig) error {
		if err := r.listener.Subscribe("sensors/+/telemetry"); err != nil {
			return err
		}
		log, err := l.generate(r.generator)
		if err != nil {
			return err
		}
		time.Sleep(maxAge)
		if len(r.heard()) < l.messages() {
			return errBehind
		}
		delays := make([]time.Duration, l.messages())
		for n, a := range r.heard() {
			delays[n] = a.at.Sub(log.at(n))
		}
		delay = percentile99(delays)
		return l.checkPace(log)
	})
	return delay, err
}
