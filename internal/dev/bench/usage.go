package main

import (
	"errors"
	"time"

	"github.com/prometheus/procfs"
	"github.com/prometheus/procfs/blockdevice"

	"weir/internal/dev/testbed"
)

// usage is what a process has used.
type usage struct {
	cpu            time.Duration
	resident, peak uint64
	wakeUps        uint64
	// written counts the whole pages that it has made dirty.
	written uint64
}

func usageOf(p *testbed.Process) (u usage, err error) {
	proc, err := procfs.NewProc(p.ID())
	if err != nil {
		return u, err
	}
	status, errStatus := proc.NewStatus()
	io, errIO := proc.IO()
	threads, errThreads := procfs.AllThreads(p.ID())
	u = usage{resident: status.VmRSS, peak: status.VmHWM, written: io.WriteBytes}
	for _, thread := range threads {
		// The process's own CPU time comes in hundredths of a second, too coarse for low rates.
		schedule, errSchedule := thread.Schedstat()
		if status, err := thread.NewStatus(); err == nil && errSchedule == nil { // it may just have ended
			u.cpu += time.Duration(schedule.RunningNanoseconds)
			u.wakeUps += status.VoluntaryCtxtSwitches
		}
	}
	return u, errors.Join(errStatus, errIO, errThreads)
}

// usage is usageOf the subject, with the bytes that its device has written if one is named.
func (r *rig) usage() (usage, error) {
	u, err := usageOf(r.subject)
	if err != nil || r.device == "" {
		return u, err
	}
	const sectorSize = 512
	system, err := blockdevice.NewDefaultFS()
	if err != nil {
		return u, err
	}
	stats, _, err := system.SysBlockDeviceStat(r.device)
	u.written = stats.WriteSectors * sectorSize
	return u, err
}

// since returns what was used after an earlier reading. Memory stays as it is.
func (u usage) since(before usage) usage {
	u.cpu, u.wakeUps, u.written = u.cpu-before.cpu, u.wakeUps-before.wakeUps, u.written-before.written
	return u
}

// meter sends a load, and returns what the subject used once it was warm.
func (r *rig) meter(l load, warmUp time.Duration) (*sent, usage, error) {
	var before usage
	warm := make(chan error, 1)
	time.AfterFunc(warmUp, func() {
		var err error
		before, err = r.usage()
		warm <- err
	})
	log, err := l.generate(r.generator)
	after, usageErr := r.usage()
	err = errors.Join(err, <-warm, usageErr)
	return log, after.since(before), err
}
