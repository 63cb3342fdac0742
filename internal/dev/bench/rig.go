package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"weir/internal/dev/testbed"
)

const probeInterval = 300 * time.Millisecond

// arrival is a message that a subject published.
type arrival struct {
	at             time.Time
	topic, payload string
}

// rig is a fresh broker with a subject, a load generator and a listener connected.
type rig struct {
	dir, device, httpAddress string
	broker                   *testbed.Mosquitto
	subject                  *testbed.Process
	generator, listener      *testbed.Client
	probes                   chan struct{}
	start                    func() (*testbed.Process, error)

	mutex    sync.Mutex
	arrivals []arrival
}

// withRig calls use once the subject is at work. With no subject, the listener takes the input itself.
func (b *bench) withRig(s *subject, use func(*rig) error) (err error) {
	r := &rig{device: b.device, httpAddress: testbed.FreeAddress(), probes: make(chan struct{}, 1)}
	if r.dir, err = os.MkdirTemp(b.dir, "run"); err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	address, door := "", []string(nil)
	if s != nil && s.door != nil {
		address = testbed.FreeAddress()
		door = slices.Concat([]string{testbed.Listener(address), "socket_domain ipv4", "allow_anonymous true"}, s.door)
	}
	if r.broker, err = b.startBroker(r.dir, door...); err != nil {
		return err
	}
	defer r.broker.Kill()
	output := r.broker
	if s != nil && s.bridges {
		if output, err = b.startBroker(r.dir); err != nil {
			return err
		}
		defer output.Kill()
	}
	if r.generator, err = testbed.Dial(r.broker.Address, testbed.Login{ID: "generator"}, nil); err != nil {
		return err
	}
	defer r.generator.Close()
	if r.listener, err = testbed.Dial(output.Address, testbed.Login{ID: "listener"}, r.hear); err != nil {
		return err
	}
	defer r.listener.Close()
	if s == nil {
		return use(r)
	}
	r.start = func() (*testbed.Process, error) {
		return s.start(r.dir, cmp.Or(address, r.broker.Address), output.Address, r.httpAddress)
	}
	if r.subject, err = r.start(); err != nil {
		return err
	}
	defer func() { r.subject.Kill() }()
	err = r.listener.Subscribe("sampled/#")
	if err == nil {
		err = use(r)
	}
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", s.name, err, &r.subject.Log)
	}
	return nil
}

// startBroker gives it a long queue, which makes a subject that falls behind late, instead of losing its input.
func (b *bench) startBroker(dir string, settings ...string) (*testbed.Mosquitto, error) {
	broker, err := testbed.NewMosquitto(dir, append([]string{
		"max_queued_messages 2000000", fmt.Sprint("max_inflight_messages ", b.inFlight), fmt.Sprint("set_tcp_nodelay ", !b.nagle),
	}, settings...)...)
	if err != nil {
		return nil, err
	}
	return broker, broker.Start()
}

func (r *rig) hear(m testbed.Message) {
	if m.Topic == "sampled/probe" {
		select {
		case r.probes <- struct{}{}:
		default:
		}
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.arrivals = append(r.arrivals, arrival{time.Now(), m.Topic, m.Payload})
}

func (r *rig) heard() []arrival {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.arrivals
}

// probe sends probes through the subject until one comes out.
func (r *rig) probe() error {
	for deadline := time.Now().Add(testbed.Patience); time.Now().Before(deadline) && !r.subject.Exited(); {
		r.generator.Send(testbed.Message{Topic: "sensors/probe/telemetry", Payload: `{"deviceId":"probe"}`})
		if err := r.generator.Flush(); err != nil {
			return err
		}
		select {
		case <-r.probes:
			return nil
		case <-time.After(probeInterval):
		}
	}
	return errors.New("no answer to a probe")
}

func (r *rig) awaitReady() error {
	if !testbed.Until(func() bool { status, _ := testbed.Get(r.httpAddress, "/-/ready"); return status == http.StatusOK }) {
		return errors.New("it is not ready")
	}
	return nil
}

func (r *rig) metric(name string) float64 { return testbed.Metric(r.httpAddress, "weir_"+name) }

// restart stops the subject cleanly, and returns how long it then takes until started is true.
func (r *rig) restart(started func() bool) (took time.Duration, err error) {
	if status := r.subject.Stop(); status != 0 {
		return 0, fmt.Errorf("it stopped with status %d", status)
	}
	begin := time.Now()
	process, err := r.start()
	if err != nil {
		return 0, err
	}
	r.subject = process
	if !testbed.Until(started) {
		return 0, errors.New("it does not start again")
	}
	return time.Since(begin), nil
}
