// Bench runs Weir and its peers in turn on the same job, each on a fresh Mosquitto on
// loopback, checks their output, and prints the tables of docs/performance.md. It
// needs Linux.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"weir/internal/dev/testbed"
)

type bench struct {
	runs           int
	length, window time.Duration
	inFlight       int
	nagle          bool
	paths          *regexp.Regexp

	dir, device, weirProgram string
}

func main() {
	var b bench
	flag.IntVar(&b.runs, "runs", 3, "runs of each measure")
	flag.DurationVar(&b.length, "length", 10*time.Second, "the measured part of a run, in whole seconds")
	flag.DurationVar(&b.window, "window", time.Minute, "the window at low rates, where a run measures for that long at least")
	flag.IntVar(&b.inFlight, "in-flight", 20, "Mosquitto's max_inflight_messages")
	flag.StringVar(&b.weirProgram, "weir", "", "the absolute path of a Weir to measure (default: build one)")
	flag.StringVar(&b.device, "device", "", "at low rates, count all writes to this block device, which only -dir should use")
	flag.BoolVar(&b.nagle, "nagle", false, "leave Mosquitto's set_tcp_nodelay off")
	parts := flag.String("parts", "", "a pattern for the parts to run: qos0, qos1, low200, low10, rate, delay, idle, groups, backlog, commands, replay, paths")
	subjects := flag.String("subjects", "", "a pattern for the subjects to run")
	paths := flag.String("paths", "", "a pattern for the rows of the part paths")
	parent := flag.String("dir", "", "where state goes; it should be a real disk (default: the temporary folder)")
	flag.Parse()
	if b.runs < 1 || b.length < time.Second || b.length%time.Second != 0 {
		log.Fatal("-runs must be at least 1, and -length whole seconds")
	}
	b.paths = regexp.MustCompile("(?i)" + *paths)
	if err := b.run(*parent, *parts, *subjects); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(parent, partPattern, subjectPattern string) error {
	wantedPart, err := regexp.Compile("(?i)" + partPattern)
	if err != nil {
		return err
	}
	wantedSubject, err := regexp.Compile("(?i)" + subjectPattern)
	if err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp(parent, "weir-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.introduce(); err != nil {
		return err
	}
	if b.weirProgram == "" {
		if b.weirProgram, err = testbed.BuildWeir(b.dir); err != nil {
			return err
		}
	}
	subjects, err := b.subjects(wantedSubject.MatchString)
	if err != nil {
		return err
	}
	for _, p := range b.parts(subjects) {
		if wantedPart.MatchString(p.name) {
			if err := p.run(); err != nil {
				return err
			}
		}
	}
	return nil
}

type part struct {
	name string
	run  func() error
}

func (b *bench) parts(subjects []*subject) []part {
	lone := load{rate: 50, devices: 100, length: b.length}
	return []part{
		{"qos0", func() error { return b.compareCost(subjects, "10,000 a second, QoS 0", 0) }},
		{"qos1", func() error { return b.compareCost(subjects, "10,000 a second, QoS 1", 1) }},
		{"low200", func() error { return b.compareLowRate(subjects, load{rate: 200, devices: 200, qos: 1}) }},
		{"low10", func() error { return b.compareLowRate(subjects, load{rate: 10, devices: 100, qos: 1}) }},
		{"rate", func() error { return b.compareRate(subjects) }},
		{"delay", func() error {
			return b.report("A leading throttle's pass, p99 in ms",
				b.throttleDelay("10,000 a second, QoS 0", load{rate: standardRate, devices: standardDevices, qos: 0, length: b.length}),
				b.throttleDelay("10,000 a second, QoS 1", load{rate: standardRate, devices: standardDevices, qos: 1, length: b.length}),
				b.throttleDelay("A lone message, QoS 0", lone),
				b.throttleDelay("A lone message, QoS 1", load{rate: lone.rate, devices: lone.devices, qos: 1, length: lone.length}),
				b.brokerDelay("The same through Mosquitto alone", lone))
		}},
		{"idle", func() error { return b.report("Idle", b.idle()) }},
		{"groups", func() error {
			return b.report("Groups that each hold a message", b.holding("100,000", 100_000), b.holding("1,000,000", 1_000_000))
		}},
		{"backlog", func() error { return b.report("A million waiting messages", b.backlog(1_000_000)) }},
		{"commands", func() error {
			return b.report("A command from output_broker to its device", b.commands(0, 1_000_000), b.commands(1, 1_000_000))
		}},
		{"paths", b.timePaths},
		{"replay", func() error { return b.report("Offline", b.replay()) }},
	}
}

func (b *bench) introduce() error {
	mosquitto, err := testbed.FindMosquitto()
	if err != nil {
		return fmt.Errorf("the benchmark needs Mosquitto on PATH: %w", err)
	}
	help, _ := exec.Command(mosquitto, "-h").Output() // it exits with 3
	version, _, _ := strings.Cut(string(help), "\n")
	fmt.Printf("%s, %s, %d CPUs. Medians of %d runs, then the least and the most.\n", version, runtime.Version(), runtime.NumCPU(), b.runs)
	return nil
}
