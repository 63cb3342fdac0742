package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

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
		o, err := b.trial(b.weirStep(atOnce, "throttle: {interval: 1s}"), l)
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

func (b *bench) replay() measure {
	l := load{rate: standardRate, devices: standardDevices, length: 100 * time.Second}
	return measure{[]string{"`weir replay`, thousand lines a second"}, func() ([]float64, error) {
		path := filepath.Join(b.dir, "capture.jsonl")
		if err := errors.Join(l.writeCapture(path), b.weir("Weir", noOutput).writeFiles(b.dir, "localhost:1883", "")); err != nil {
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
