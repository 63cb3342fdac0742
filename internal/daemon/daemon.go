// Package daemon drives the engine with live messages. One goroutine and one timer take each
// message from the inbox through the engine and the store to an outbox.
//
// The loop, in turn.go, calls on parts that each own their state: outboxes route output and push
// back on input, the saver decides when to write, sync and acknowledge, brokers keeps the MQTT
// clients in line with the configuration, and the board answers for the status.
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
	"weir/internal/daemon/watch"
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
	log     *logger
	clock   *clock.System
	engine  *processor.Engine
	store   *store.Store
	inbox   *mqttio.Inbox
	watch   *watch.Server // may be nil

	outboxes *outboxes
	saver    *saver
	brokers  *brokers
	board    *board
	troubles troubles

	wake     wakeup
	alarm    alarm
	lastTurn clock.Steady

	started, loaded time.Time
	reloadFailed    bool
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
	d, err := newDaemon(cfg, options)
	if err != nil {
		return err
	}
	if ownsDirectory {
		if d.watch, err = watch.Listen(cfg.State.Dir); err != nil {
			d.log.Warn("weir watch will not work", zap.Error(err))
		}
		defer d.watch.Close()
	}
	d.configure(cfg)
	server.Start(admin.Handler(d.board.status, d.saver.syncTime), d.log.Logger)
	if options.Started != nil {
		options.Started(server.Address(), d.board.status)
	}
	d.serve(ctx)
	return d.shutDown()
}

// newDaemon opens the state. A configure must follow.
func newDaemon(cfg *config.Config, options Options) (d *daemon, err error) {
	if options.Wall == nil {
		options.Wall = time.Now
	}
	d = &daemon{
		options: options, log: newLogger(options.Log, cfg.Log), wake: newWakeup(), alarm: newAlarm(), started: time.Now(),
		engine: processor.New(processor.Options{Durable: cfg.State.Enabled, Live: true, Expected: cfg.Pipelines}),
	}
	var spool mqttio.SpoolPlace
	if cfg.State.Enabled {
		d.store, err = store.Open(options.Disk, d.engine, d.wake.notify)
		spool = mqttio.SpoolPlace{Dir: options.Disk.Path(""), Spare: d.store.Spare}
	} else {
		d.store = store.InMemory(d.wake.notify)
	}
	if err != nil {
		return nil, err
	}
	d.log.Info("starting", zap.String("version", options.Version), zap.Int("pipelines", len(cfg.Pipelines)))
	d.clock = clock.NewSystem(d.store.Saved, options.Wall)
	d.engine.StopListening(d.store.Saved.Steady)
	d.inbox = mqttio.NewInbox(d.wake.notify, spool)
	d.outboxes = newOutboxes(d.store, d.inbox.Echoes(), d.log)
	d.saver = newSaver(d.store, d.engine, d.inbox, d.log, d.wake)
	d.brokers = &brokers{store: d.store, inbox: d.inbox, log: d.log.Logger, now: d.clock.Steady}
	d.board = newBoard(&d.saver.disk)
	return d, nil
}

func (d *daemon) serve(ctx context.Context) {
	for {
		d.turn()
		select {
		case <-d.wake:
		case <-d.alarm.C:
			d.alarm.rang()
		case reply := <-d.board.requests:
			d.turn()
			reply <- d.snapshot()
		case <-d.options.Reloads:
			d.reload()
		case <-ctx.Done():
			return
		}
	}
}
