package main

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"weir/internal/dev/testbed"
)

// uplink is a second broker behind a link with a round trip of 100 ms, and a listener there.
type uplink struct {
	link  *testbed.Proxy
	heard atomic.Int64
	// alarms gets the time at which each urgent message arrives.
	alarms chan time.Time
}

func (u *uplink) hear(m testbed.Message) {
	if m.Topic != "alarm" {
		u.heard.Add(1)
		return
	}
	select {
	case u.alarms <- time.Now():
	default:
	}
}

// backlog lets messages pile up for an unreachable output_broker, restarts Weir, and brings the link back.
func (b *bench) backlog(messages int) measure {
	names := []string{
		"Peak memory, MiB", "Restart, s", "Peak memory of the restart, MiB",
		"From reconnecting to an urgent message, s", "Drained a second over a 100 ms round trip", "Peak memory while draining, MiB",
	}
	return measure{names, func() (values []float64, err error) {
		err = b.withRig(nil, func(cloud *rig) error {
			u := &uplink{alarms: make(chan time.Time, 1)}
			if u.link, err = testbed.NewProxy(cloud.broker.Address, testbed.Shape{Delay: 50 * time.Millisecond}); err != nil {
				return err
			}
			defer u.link.Close()
			u.link.SetDown(true)
			listener, err := testbed.Dial(cloud.broker.Address, testbed.Login{ID: "uplink"}, u.hear)
			if err != nil {
				return err
			}
			defer listener.Close()
			if err := listener.Subscribe("#"); err != nil {
				return err
			}
			weir := b.weir("Weir", atOnce,
				"pipelines:", fmt.Sprintf("output_broker: {url: %q}\nlimits: {outbox: 1GiB}\npipelines:", u.link.Address()),
				"steps:\n      - window: {time: 1s, select: last}", "urgent: {when: payload.alarm == true, to: alarm}")
			return b.withRig(weir, func(r *rig) (err error) {
				values, err = r.pileUpAndDrain(u, messages)
				return err
			})
		})
		return values, err
	}}
}

func (r *rig) pileUpAndDrain(u *uplink, messages int) ([]float64, error) {
	const drainTime = 5 * time.Second
	if !testbed.Until(func() bool { return r.metric(`connected{role="subscriber"}`) == 1 }) {
		return nil, errors.New("it does not connect")
	}
	time.Sleep(settleTime)
	if err := r.fill(load{rate: fillRate, devices: standardDevices, length: time.Duration(messages/fillRate) * time.Second}); err != nil {
		return nil, err
	}
	values, err := r.peakAndRestart("outbox_messages", messages)
	if err != nil {
		return nil, err
	}
	r.generator.Send(testbed.Message{Topic: "sensors/boiler/telemetry", Payload: `{"deviceId":"boiler","alarm":true}`, QoS: 1})
	time.Sleep(settleTime)
	if err := r.generator.Wait(); err != nil || !testbed.Until(func() bool { return r.metric("messages_received_total") == 1 }) {
		return nil, errors.Join(err, errors.New("it does not take the alarm"))
	}
	u.link.SetDown(false)
	testbed.Until(func() bool { return u.link.Connections() > 0 })
	reconnected := time.Now()
	select {
	case arrived := <-u.alarms:
		values = append(values, arrived.Sub(reconnected).Seconds())
	case <-time.After(testbed.Patience):
		return nil, fmt.Errorf("%w: the alarm has not come", errBehind)
	}
	before := u.heard.Load()
	time.Sleep(drainTime)
	draining, err := usageOf(r.subject)
	return append(values, float64(u.heard.Load()-before)/drainTime.Seconds(), mebibytes(draining.peak)), err
}
