// Package demo runs the real daemon between simulated sensors and a view of what
// survives, on an embedded broker. It writes no file.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/hooks/auth"
	"github.com/mochi-mqtt/server/v2/listeners"
	"github.com/mochi-mqtt/server/v2/packets"

	"weir/config"
	"weir/internal/daemon"
	"weir/internal/daemon/admin"
)

//go:embed pipelines.yaml
var pipelines string

// Options say where the demo shows itself.
type Options struct {
	Out, Log io.Writer
	// Redraw updates one picture in place; without it, lines are added.
	Redraw  bool
	Version string
}

// Run shows the demo until ctx ends.
func Run(ctx context.Context, options Options) error {
	broker, address, err := startBroker()
	if err != nil {
		return fmt.Errorf("cannot start the demo's broker: %w", err)
	}
	defer broker.Close()
	settings := fmt.Sprintf("broker: {url: %q}\nstate: {enabled: false}\nhttp: {listen: \"127.0.0.1:0\"}\nlog: {level: error}\n", address)
	cfg, err := config.Parse("demo", []byte(settings+pipelines))
	if err != nil {
		return err
	}
	v := newView(options.Out, options.Redraw)
	if err := broker.Subscribe("thinned/+", 1, func(_ *mochi.Client, _ packets.Subscription, p packets.Packet) {
		v.survived(p.TopicName, string(p.Payload))
	}); err != nil {
		return err
	}

	running, stopDaemon := context.WithCancel(context.Background())
	defer stopDaemon()
	simulated := make(chan error, 1)
	err = daemon.Run(running, cfg, daemon.Options{Version: options.Version, Log: options.Log, Started: func(httpAddress string, status admin.Source) {
		go func() {
			defer stopDaemon()
			v.introduce(address, httpAddress)
			simulated <- simulate(ctx, broker, status, v)
		}()
	}})
	if err != nil {
		return err
	}
	return errors.Join(<-simulated, v.conclude())
}

func startBroker() (broker *mochi.Server, address string, err error) {
	broker = mochi.New(&mochi.Options{InlineClient: true, Logger: slog.New(slog.DiscardHandler)})
	listener := listeners.NewTCP(listeners.Config{ID: "demo", Address: "127.0.0.1:0"})
	if err := errors.Join(broker.AddHook(new(auth.AllowHook), nil), broker.AddListener(listener)); err != nil {
		return nil, "", err
	}
	return broker, listener.Address(), broker.Serve()
}

// simulate publishes readings from when the daemon is ready until ctx ends.
func simulate(ctx context.Context, broker *mochi.Server, status admin.Source, v *view) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ticks := 0; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		s, err := status(ctx)
		if err != nil || (ticks == 0 && s.NotReady != "") {
			continue
		}
		for i := range sensors {
			if value, reports := sensors[i].read(ticks); reports {
				payload := sensors[i].payload(value, time.Now())
				v.sent(i, value)
				if err := broker.Publish("sensors/"+sensors[i].name, []byte(payload), false, 1); err != nil {
					return err
				}
			}
		}
		if err := v.advance(s.Pipelines); err != nil {
			return err
		}
		ticks++
	}
}
