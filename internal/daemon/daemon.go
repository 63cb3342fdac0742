// Package daemon drives the engine with live messages. One goroutine and one timer take each
// message from a broker through the engine and the store to a broker.
//
// The Loop, whose turn is in turn.go, calls on parts that each own their state: brokers keeps the
// two sides in line with the configuration, outboxes route output, and the saver decides when to write, sync and
// acknowledge. On each side, pressure decides when input stops, echoes pace chained output, and presence publishes the status.
// Spending ties a budget to the uplink and the engine.
// The Loop reaches the outside only through its World, so the simulator runs it as Run does.
package daemon

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"runtime"
	"time"

	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/admin"
	"weir/internal/daemon/store"
	"weir/internal/daemon/watch"
	"weir/message/clock"
	"weir/mqttio"
	"weir/mqttio/conn"
)

// Options connect a daemon to its surroundings. Only Log is required.
type Options struct {
	Version string
	Log     io.Writer
	// Load gives the configuration anew, for each value on Reloads.
	Load    func() (*config.Config, error)
	Reloads <-chan os.Signal
	// Started is called once nothing can fail the start any more. The address is
	// empty when HTTP is off.
	Started func(httpAddress string, status admin.Source)
	// Disk stands in for the state directory.
	Disk store.Disk
}

// Run serves cfg until ctx ends, then stops cleanly. It waits for brokers that
// cannot be reached; only the HTTP address and the state can fail the start.
func Run(ctx context.Context, cfg *config.Config, options Options) error {
	ownsDirectory := cfg.State.Enabled && options.Disk == nil
	if ownsDirectory {
		directory, err := store.Lock(cfg.State.Dir)
		if err != nil {
			return err
		}
		defer func() { _ = directory.Unlock() }() // exiting unlocks too
		options.Disk = directory
	}
	server, err := admin.Listen(cfg.HTTPListen)
	if err != nil {
		return err
	}
	defer server.Close()
	wake := mqttio.NewWakeup()
	d, err := NewLoop(cfg, World{
		Version: options.Version, Log: options.Log, Clock: clock.Machine(), Disk: options.Disk, RandomText: rand.Text,
		ConfirmsPromptly: conn.ConfirmsPromptly,
		Dial: func(broker mqttio.Broker, now func() clock.Steady) mqttio.Link {
			return conn.Dial(broker, now, wake.Notify)
		},
	})
	if err != nil {
		return err
	}
	if ownsDirectory {
		if d.watch, err = watch.Listen(cfg.State.Dir); err != nil {
			d.log.Warn("weir watch will not work", zap.Error(err))
		}
		defer d.watch.Close()
	}
	server.Start(admin.Handler(d.board.status, d.saver.syncTime), d.log.Logger)
	if options.Started != nil {
		options.Started(server.Address(), d.board.status)
	}
	d.serve(ctx, wake, &options)
	return d.Close()
}

// serve takes turns until the loop has stopped.
func (d *Loop) serve(ctx context.Context, wake mqttio.Wakeup, options *Options) {
	timer, setFor := time.NewTimer(time.Hour), clock.Steady(0)
	defer timer.Stop()
	var checks <-chan time.Time
	if d.config.State.Enabled {
		checks = time.Tick(CheckStateEvery)
	}
	for done := ctx.Done(); !d.Stopped(); {
		next := d.Turn()
		if wait := next.Sub(d.Now()); wait <= 0 || d.Stopped() {
			wake.Notify()
			runtime.Gosched() // the links may share this thread
		} else if next != setFor {
			setFor = next
			timer.Reset(wait)
		}
		select {
		case <-wake:
		case <-timer.C:
			setFor = 0
		case <-checks:
			d.CheckState()
			if d.saver.failure == nil { // or the directory may be another process's
				d.watch.Reopen()
			}
		case reply := <-d.board.requests:
			d.Turn()
			reply <- d.Status()
		case <-options.Reloads:
			d.Reload(options.Load())
		case <-done:
			done = nil
			d.Stop()
		}
	}
}
