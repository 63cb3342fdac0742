package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"weir/internal/dev/testbed"
)

const commandInterval = 20 * time.Millisecond

// commander sends numbered commands to output_broker, and hears them as their device does.
type commander struct {
	cloud  *testbed.Client
	device *rig
	qos    byte
	sent   []time.Time
}

// time sends commands for as long as goOn holds, and returns the median, p99 and worst of their delays, in ms.
func (c *commander) time(goOn func() bool) ([]float64, error) {
	first := len(c.sent)
	for ; goOn(); time.Sleep(commandInterval) {
		c.cloud.Send(testbed.Message{Topic: "commands/valve", Payload: strconv.Itoa(len(c.sent)), QoS: c.qos})
		c.sent = append(c.sent, time.Now())
		if err := c.cloud.Flush(); err != nil {
			return nil, err
		}
	}
	if len(c.sent) == first || !testbed.Until(func() bool { return len(c.device.heard()) >= len(c.sent) }) {
		return nil, fmt.Errorf("%w: %d of %d commands have come", errBehind, len(c.device.heard()), len(c.sent))
	}
	var delays []time.Duration
	for n, a := range c.device.heard() {
		if n >= len(c.sent) || a.payload != strconv.Itoa(n) {
			return nil, fmt.Errorf("%w: command %s comes in place %d", errWrong, a.payload, n)
		}
		if n >= first {
			delays = append(delays, a.at.Sub(c.sent[n]))
		}
	}
	slices.Sort(delays)
	return []float64{milliseconds(delays[len(delays)/2]), milliseconds(percentile99(delays)), milliseconds(slices.Max(delays))}, nil
}

// commands times them from output_broker to a device: on a quiet link, and then until a backlog has gone up.
func (b *bench) commands(qos byte, backlog int) measure {
	var names []string
	for _, state := range []string{"Quiet", "Draining"} {
		for _, figure := range []string{"median", "p99", "worst"} {
			names = append(names, fmt.Sprintf("%s, QoS %d: %s, ms", state, qos, figure))
		}
	}
	return measure{append(names, fmt.Sprintf("The drain beside QoS %d, s", qos)), func() (values []float64, err error) {
		err = b.withRig(nil, func(cloud *rig) error {
			link, err := testbed.NewProxy(cloud.broker.Address, testbed.Shape{})
			if err != nil {
				return err
			}
			defer link.Close()
			weir := b.weir("Weir", atOnce,
				"pipelines:", fmt.Sprintf("output_broker: {url: %q}\nlimits: {outbox: 1GiB}\npipelines:\n", link.Address())+
					"  - {name: commands, direction: down, from: commands/+, to: 'sampled/{topic.1}'}",
				"\n    steps:\n      - window: {time: 1s, select: last}", "")
			return b.withRig(weir, func(r *rig) (err error) {
				values, err = r.timeCommands(&commander{cloud: cloud.generator, device: r, qos: qos}, link, b.length, backlog)
				return err
			})
		})
		return values, err
	}}
}

func (r *rig) timeCommands(c *commander, link *testbed.Proxy, length time.Duration, backlog int) ([]float64, error) {
	const longestDrain = 10 * time.Minute
	if err := r.awaitReady(); err != nil {
		return nil, err
	}
	time.Sleep(settleTime)
	start := time.Now()
	quiet, err := c.time(func() bool { return time.Since(start) < length })
	if err != nil {
		return nil, err
	}
	link.SetDown(true)
	if err := r.fill(load{rate: fillRate, devices: standardDevices, length: time.Duration(backlog/fillRate) * time.Second}); err != nil {
		return nil, err
	}
	link.SetDown(false)
	if !testbed.Until(func() bool { return r.metric(`connected{role="output"}`) == 1 }) {
		return nil, errors.New("it does not reconnect")
	}
	waiting := func() float64 { return r.metric(`outbox_messages{broker="output_broker"}`) }
	if left := waiting(); left < 0.95*float64(backlog) {
		return nil, fmt.Errorf("%w: only %v messages wait", errWrong, left)
	}
	start = time.Now()
	draining, err := c.time(untilDrained(waiting, start.Add(longestDrain)))
	took := time.Since(start)
	if err == nil && waiting() != 0 {
		err = fmt.Errorf("%w: the backlog has not drained", errBehind)
	}
	return slices.Concat(quiet, draining, []float64{took.Seconds()}), err
}

// untilDrained asks beside the commands, since waiting for Weir's answer would send none while it is busy.
func untilDrained(waiting func() float64, deadline time.Time) (goOn func() bool) {
	var drained atomic.Bool
	go func() {
		defer drained.Store(true)
		for waiting() > 0 && time.Now().Before(deadline) {
			time.Sleep(probeInterval)
		}
	}()
	return func() bool { return !drained.Load() }
}
