package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// warmUp is load that is sent and checked, but not measured. Node.js compiles meanwhile.
	warmUp = 3 * time.Second
	// settleTime follows the load, for the last windows to close.
	settleTime = 2 * time.Second
	// maxAge is how old the last message of a window may be, at the 99th percentile,
	// before a subject counts as falling behind: a whole window.
	maxAge = time.Second
)

var (
	errWrong  = errors.New("wrong output")
	errBehind = errors.New("fell behind")
)

// outcome is what one trial measured.
type outcome struct {
	cpuPerMessage, lateness time.Duration
	peakMemory              uint64
}

// trial runs a subject under a load, and checks its output.
func (b *bench) trial(s *subject, l load) (o outcome, err error) {
	measured := l.messages()
	l.length += warmUp
	err = b.withRig(s, func(r *rig) error {
		if err := r.probe(); err != nil {
			return err
		}
		log, used, err := r.meter(l, warmUp)
		if err != nil {
			return err
		}
		o.cpuPerMessage, o.peakMemory = used.cpu/time.Duration(measured), used.peak
		if err := l.checkPace(log); err != nil {
			return err
		}
		time.Sleep(settleTime)
		o.lateness, err = l.judge(s.timing, log, r.heard())
		o.lateness = max(0, o.lateness-s.flush)
		return err
	})
	return o, err
}

func (l load) checkPace(log *sent) error {
	if n := len(log.after); n < l.messages() || log.after[n-1] > l.length+l.length/50 {
		return fmt.Errorf("%w: the broker did not take the load in time", errBehind)
	}
	return nil
}

// judge checks that the output is the last message of each device for each second, or
// the first under atOnce. It returns the 99th percentile of lateness after the warm-up.
func (l load) judge(t timing, log *sent, arrivals []arrival) (time.Duration, error) {
	numbers, counts, latest, err := l.identify(arrivals)
	if err != nil {
		return 0, err
	}
	var ages []time.Duration
	for i, a := range arrivals {
		if since := a.at.Sub(log.start); since >= warmUp && since < l.length {
			ages = append(ages, a.at.Sub(log.at(numbers[i])))
		}
	}
	if age := percentile99(ages); age > maxAge {
		return 0, fmt.Errorf("%w: output is %v old", errBehind, age)
	}
	if err := l.checkCoverage(t, counts, latest); err != nil {
		return 0, err
	}
	// Once the load has stopped, no message shows when a shared timer fired.
	stopped := log.at(l.messages() - 1)
	var lateness []time.Duration
	for i, due := range l.dueTimes(t, log, arrivals, numbers) {
		if due.Sub(log.start) >= warmUp && due.Before(stopped) {
			lateness = append(lateness, arrivals[i].at.Sub(due))
		}
	}
	return percentile99(lateness), nil
}

// identify checks that each arrival was sent, and comes in order. It returns their
// numbers, and for each device their count and the last one's number.
func (l load) identify(arrivals []arrival) (numbers, counts, latest []int, err error) {
	numbers, counts, latest = make([]int, len(arrivals)), make([]int, l.devices), make([]int, l.devices)
	for i, a := range arrivals {
		n := int(gjson.Get(a.payload, "n").Int())
		if n < 0 || n >= l.messages() || a.payload != l.payload(n) || a.topic != "sampled/"+l.device(n) {
			return nil, nil, nil, fmt.Errorf("%w: %s %s was never sent", errWrong, a.topic, a.payload)
		}
		device := n % l.devices
		if counts[device] > 0 && n <= latest[device] {
			return nil, nil, nil, fmt.Errorf("%w: message %d follows %d", errWrong, n, latest[device])
		}
		numbers[i], latest[device] = n, n
		counts[device]++
	}
	return numbers, counts, latest, nil
}

func (l load) checkCoverage(t timing, counts, latest []int) error {
	seconds, perDevice := int(l.length.Seconds()), l.messages()/l.devices
	least, most := min(seconds, perDevice), seconds+2
	if t == atOnce {
		least = min(seconds*8/10, perDevice) // a throttle's interval starts anew at each pass
	}
	for device, count := range counts {
		if t != atOnce && latest[device] < l.messages()-l.devices {
			return fmt.Errorf("%w: the final message of %s has not come", errBehind, l.device(device))
		}
		if count < least || count > most {
			return fmt.Errorf("%w: %d messages of %s in %d seconds", errBehind, count, l.device(device), seconds)
		}
	}
	return nil
}

// dueTimes returns when each arrival would have come with no delay at all, in the broker either.
func (l load) dueTimes(t timing, log *sent, arrivals []arrival, numbers []int) []time.Time {
	const burstGap = 300 * time.Millisecond
	due, windows := make([]time.Time, len(arrivals)), make([]time.Duration, l.devices)
	for i, burstStart := 0, 0; i < len(arrivals); i++ {
		switch device := numbers[i] % l.devices; {
		case t == atOnce:
			due[i] = log.at(numbers[i])
		case t == deviceWindows:
			windows[device] += time.Second
			due[i] = log.at(device).Add(windows[device])
		case i+1 == len(arrivals) || arrivals[i+1].at.Sub(arrivals[i].at) > burstGap:
			// A shared timer fires no earlier than the newest message that it releases.
			closed := log.at(slices.Max(numbers[burstStart : i+1]))
			for ; burstStart <= i; burstStart++ {
				due[burstStart] = closed
			}
		}
	}
	return due
}

func percentile99(durations []time.Duration) time.Duration {
	if len(durations) == 0 {
		return 0
	}
	slices.Sort(durations)
	return durations[(len(durations)-1)*99/100]
}
