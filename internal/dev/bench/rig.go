package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/procfs"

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
	dir, httpAddress    string
	broker              *testbed.Mosquitto
	subject             *testbed.Process
	generator, listener *testbed.Client
	probes              chan string

	mutex    sync.Mutex
	arrivals []arrival
}

// withRig calls use once the subject is at work. With no subject, the listener takes the input itself.
func (b *bench) withRig(s *subject, inFlight int, use func(*rig) error) (err error) {
	r := &rig{httpAddress: testbed.FreeAddress(), probes: make(chan string, 1)}
	if r.dir, err = os.MkdirTemp(b.dir, "run"); err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	// The long queue makes a subject that falls behind late, instead of losing its input.
	r.broker, err = testbed.NewMosquitto(r.dir, "max_queued_messages 2000000",
		fmt.Sprint("max_inflight_messages ", inFlight), fmt.Sprint("set_tcp_nodelay ", !b.nagle))
	if err != nil {
		return err
	}
	if err := r.broker.Start(); err != nil {
		return err
	}
	defer r.broker.Kill()
	if r.generator, err = testbed.Dial(r.broker.Address, testbed.Login{ID: "generator"}, nil); err != nil {
		return err
	}
	defer r.generator.Close()
	if r.listener, err = testbed.Dial(r.broker.Address, testbed.Login{ID: "listener"}, r.hear); err != nil {
		return err
	}
	defer r.listener.Close()
	if s == nil {
		return use(r)
	}
	if r.subject, err = s.start(r.dir, r.broker.Address, r.httpAddress); err != nil {
		return err
	}
	defer r.subject.Kill()
	if err = r.listener.Subscribe("sampled/#"); err == nil {
		err = use(r)
	}
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", s.name, err, &r.subject.Log)
	}
	return nil
}

func (r *rig) hear(m testbed.Message) {
	if m.Topic == "sampled/probe" {
		select {
		case r.probes <- m.Payload:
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

// probe sends probes through the subject until one comes out, and returns its payload.
func (r *rig) probe() (string, error) {
	for deadline := time.Now().Add(testbed.Patience); time.Now().Before(deadline) && !r.subject.Exited(); {
		r.generator.Send(testbed.Message{Topic: "sensors/probe/telemetry", Payload: `{"deviceId":"probe"}`})
		if err := r.generator.Flush(); err != nil {
			return "", err
		}
		select {
		case answer := <-r.probes:
			return answer, nil
		case <-time.After(probeInterval):
		}
	}
	return "", errors.New("no answer to a probe")
}

// usage is what a process has used so far.
type usage struct {
	cpu            time.Duration
	resident, peak uint64
	wakeUps        uint64
	written        uint64
}

func usageOf(p *testbed.Process) (u usage, err error) {
	proc, err := procfs.NewProc(p.ID())
	if err != nil {
		return u, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return u, err
	}
	status, err := proc.NewStatus()
	if err != nil {
		return u, err
	}
	io, err := proc.IO()
	if err != nil {
		return u, err
	}
	threads, err := procfs.AllThreads(p.ID())
	if err != nil {
		return u, err
	}
	u = usage{cpu: time.Duration(stat.CPUTime() * float64(time.Second)), resident: status.VmRSS, peak: status.VmHWM, written: io.WriteBytes}
	for _, thread := range threads {
		if status, err := thread.NewStatus(); err == nil { // it may just have ended
			u.wakeUps += status.VoluntaryCtxtSwitches
		}
	}
	return u, nil
}

func (r *rig) checkCount(want int) error {
	if answer, err := r.probe(); err != nil || answer != strconv.Itoa(want) {
		return fmt.Errorf("%w: it counted %q of %d messages", errWrong, answer, want)
	}
	return nil
}
