package main

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"weir/internal/dev/testbed"
	"weir/message/jsonl"
)

// measure is a figure of Weir's that has no peer to stand beside.
type measure struct {
	names []string
	take  func() ([]float64, error)
}

func (b *bench) report(title string, measures ...measure) error {
	var rows [][]string
	for _, m := range measures {
		all := make([]samples, len(m.names))
		for range b.runs {
			values, err := m.take()
			if err != nil {
				return err
			}
			for i, value := range values {
				progress("%s: %.2f", m.names[i], value)
				all[i] = append(all[i], value)
			}
		}
		for i, name := range m.names {
			rows = append(rows, []string{name, all[i].String()})
		}
	}
	printHeading(title, "Measured")
	for _, row := range rows {
		printRow(row...)
	}
	return nil
}

func (b *bench) throttleDelay(name string, l load) measure {
	return measure{[]string{name}, func() ([]float64, error) {
		o, err := b.trial(b.weirStep(atOnce, "throttle: {interval: 1s}"), l, defaultInFlight)
		return []float64{milliseconds(o.lateness)}, err
	}}
}

// brokerDelay is the part of a lone message's delay that is there without Weir.
func (b *bench) brokerDelay(name string, l load) measure {
	return measure{[]string{name}, func() ([]float64, error) {
		delay, err := b.brokerAlone(l)
		return []float64{milliseconds(delay)}, err
	}}
}

// withReadyWeir gives use a Weir whose windows stay open.
func (b *bench) withReadyWeir(use func(*rig) error) error {
	return b.withRig(b.weirStep(noOutput, "window: {time: 1h}"), defaultInFlight, func(r *rig) error {
		if !testbed.Until(func() bool { status, _ := testbed.Get(r.httpAddress, "/-/ready"); return status == http.StatusOK }) {
			return errors.New("it is not ready")
		}
		return use(r)
	})
}

func (b *bench) idle() measure {
	names := []string{"Idle: resident memory, MiB", "Idle: wake-ups a second", "Idle: bytes written"}
	return measure{names, func() (values []float64, err error) {
		err = b.withReadyWeir(func(r *rig) error {
			time.Sleep(settleTime)
			before, errBefore := usageOf(r.subject)
			time.Sleep(b.length)
			after, errAfter := usageOf(r.subject)
			values = []float64{mebibytes(after.resident), float64(after.wakeUps-before.wakeUps) / b.length.Seconds(), float64(after.written - before.written)}
			return errors.Join(errBefore, errAfter)
		})
		return values, err
	}}
}

// holding sends each device two messages, so that the peak includes the garbage of replacing them.
func (b *bench) holding(name string, groups int) measure {
	const rate = 50_000
	l := load{rate: rate, devices: groups, length: time.Duration(2*groups/rate) * time.Second}
	return measure{[]string{name}, func() (values []float64, err error) {
		err = b.withReadyWeir(func(r *rig) error {
			log, err := l.generate(r.generator)
			if err != nil {
				return err
			}
			taken := func() bool {
				return testbed.Metric(r.httpAddress, "weir_messages_received_total") == float64(len(log.after))
			}
			if !testbed.Until(taken) || testbed.Metric(r.httpAddress, "weir_held_messages") != float64(groups) {
				return fmt.Errorf("%w: it does not hold %d messages", errWrong, groups)
			}
			time.Sleep(settleTime)
			u, err := usageOf(r.subject)
			values = []float64{mebibytes(u.peak)}
			return err
		})
		return values, err
	}}
}

func (b *bench) replay() measure {
	l := load{rate: standardRate, devices: standardDevices, length: 100 * time.Second}
	return measure{[]string{"`weir replay`, thousand lines a second"}, func() ([]float64, error) {
		path := filepath.Join(b.dir, "capture.jsonl")
		if err := errors.Join(l.writeCapture(path), b.weir("Weir", noOutput).writeFiles(b.dir, "localhost:1883")); err != nil {
			return nil, err
		}
		started := time.Now()
		output, err := exec.Command(b.weirProgram, "replay", "-c", filepath.Join(b.dir, "weir.yaml"), path).Output()
		elapsed := time.Since(started)
		if lines, want := strings.Count(string(output), "\n"), l.devices*int(l.length.Seconds()); err == nil && lines != want {
			err = fmt.Errorf("%w: replay printed %d lines, not %d", errWrong, lines, want)
		}
		return []float64{float64(l.messages()) / elapsed.Seconds() / 1000}, err
	}}
}

// writeCapture writes the load as Mosquitto 2.0's mosquitto_sub -F %j would.
func (l load) writeCapture(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, start := bufio.NewWriter(file), time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	for n := range l.messages() {
		at := start.Add(time.Duration(n) * time.Second / time.Duration(l.rate))
		line := jsonl.Line(`{"tst":"`+at.Format("2006-01-02T15:04:05.000000")+`Z+0100"`).Text("topic", l.topic(n)).
			Number("qos", 0).Number("retain", 0).Number("payloadlen", payloadSize).Text("payload", l.payload(n))
		_, _ = out.Write(line.End()) // Flush reports it
	}
	return errors.Join(out.Flush(), file.Close())
}
