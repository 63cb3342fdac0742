// Package daemon drives the engine with live messages. One goroutine and one timer
// take each message from the subscriber through the engine and the store to a publisher.
package daemon

import (
	"context"
	"io"
	"os"
	"time"

	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/admin"
	"weir/internal/daemon/store"
	"weir/message/clock"
	"weir/mqttio"
	"weir/processor"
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
	// Wall and Disk stand in for the system clock and the state directory.
	Wall func() time.Time
	Disk store.Disk
}

type daemon struct {
	options Options
	config  *config.Config
	log     *zap.Logger
	level   zap.AtomicLevel
	clock   *clock.System
	engine  *processor.Engine
	store   *store.Store

	inbox *mqttio.Inbox
	// batch is the input taken from the inbox, and backlog its part still to process.
	batch, backlog []mqttio.Delivery
	connections

	wake           chan struct{}
	alarm          alarm
	statusRequests chan chan<- *admin.Status

	saving   saving
	pressure pressure
	notices  notices

	started, loaded time.Time
	reloadFailed    bool
}

// Run serves cfg until ctx ends, then stops cleanly. It waits for brokers that
// cannot be reached; only the HTTP address and the state can fail the start.
func Run(ctx context.Context, cfg *config.Config, options Options) error {
	d := newDaemon(cfg, options)
	unlock, err := d.openStore()
	if err != nil {
		return err
	}
	defer unlock()
	address, closeHTTP, err := d.serveHTTP()
	if err != nil {
		return err
	}
	defer closeHTTP()
	d.log.Info("starting", zap.String("version", options.Version), zap.Int("pipelines", len(cfg.Pipelines)))
	if err := d.configure(cfg); err != nil {
		return err
	}
	if options.Started != nil {
		options.Started(address, d.requestStatus)
	}
	d.serve(ctx)
	return d.shutDown()
}

func newDaemon(cfg *config.Config, options Options) *daemon {
	if options.Wall == nil {
		options.Wall = time.Now
	}
	d := &daemon{
		options:        options,
		config:         cfg,
		level:          zap.NewAtomicLevelAt(cfg.Log.Level),
		engine:         processor.New(processor.Options{Durable: cfg.State.Enabled}),
		wake:           make(chan struct{}, 1),
		alarm:          newAlarm(),
		statusRequests: make(chan chan<- *admin.Status),
		saving:         newSaving(),
		notices:        notices{},
		started:        time.Now(),
	}
	d.log = newLogger(options.Log, d.level, cfg.Log.JSON)
	d.inbox = mqttio.NewInbox(d.notify)
	return d
}

// notify asks for a turn, from any goroutine.
func (d *daemon) notify() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (d *daemon) openStore() (unlock func(), err error) {
	disk, unlock := d.options.Disk, func() {}
	if d.config.State.Enabled && disk == nil {
		directory, err := store.Lock(d.config.State.Dir)
		if err != nil {
			return nil, err
		}
		disk, unlock = directory, func() { _ = directory.Unlock() } // exiting unlocks too
	}
	if !d.config.State.Enabled {
		d.store = store.InMemory(d.notify)
	} else if d.store, err = store.Open(disk, savedEngine{d.engine}, d.notify); err != nil {
		unlock()
		return nil, err
	}
	d.clock = clock.NewSystem(d.store.Saved, d.options.Wall)
	return unlock, nil
}

func (d *daemon) serveHTTP() (address string, closeHTTP func(), err error) {
	if d.config.HTTPListen == "" {
		return "", func() {}, nil
	}
	server, err := admin.Listen(d.config.HTTPListen)
	if err != nil {
		return "", nil, err
	}
	go func() {
		if err := server.Serve(admin.Handler(d.requestStatus, d.saving.syncTime)); err != nil {
			d.log.Error("the HTTP server has stopped", zap.Error(err))
		}
	}()
	d.log.Info("serving metrics and the status page", zap.String("url", "http://"+server.Address()+"/"))
	return server.Address(), server.Close, nil
}

func (d *daemon) serve(ctx context.Context) {
	for {
		d.turn()
		select {
		case <-d.wake:
		case <-d.alarm.C:
			d.alarm.rang()
		case reply := <-d.statusRequests:
			reply <- d.status()
		case <-d.options.Reloads:
			d.reload()
		case <-ctx.Done():
			return
		}
	}
}
