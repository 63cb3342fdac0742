package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/form"
	"weir/message/jsonl"
	"weir/message/topic"
	"weir/mqttio"
)

type recordArguments struct {
	config, url, lengthText string
	sameLogin               bool
	// noConfig says that the configuration was not asked for, and does not exist.
	noConfig bool
	length   time.Duration
	filters  []string
}

func recordCommand(p Process) *cobra.Command {
	var a recordArguments
	command := &cobra.Command{
		Use:   "record [FILTER...]",
		Short: "Write a broker's traffic to standard output, as a capture",
		Long: "Write the messages on the filters (by default #) to standard output, as a capture for suggest and\n" +
			"replay. The broker is --url, else the configuration's, else localhost.",
		Example: "  weir record --for 10m > capture.jsonl\n  weir record --url mqtt://gateway 'tele/#' > capture.jsonl",
		PreRunE: a.complete,
		RunE:    failsWith(func([]string) error { return a.run(p) }),
	}
	configFlag(command, &a.config)
	flags := command.Flags()
	flags.StringVar(&a.url, "url", "", "the broker's `URL`, in place of the configuration's broker")
	flags.StringVar(&a.lengthText, "for", "", "end after this `DURATION`, such as 10m, instead of at Ctrl-C")
	flags.BoolVar(&a.sameLogin, "same-login", false, "use the daemon's login, on a broker that allows a login several sessions")
	return command
}

func (a *recordArguments) complete(command *cobra.Command, filters []string) (err error) {
	if command.Flags().Changed("for") {
		if a.length, err = form.ParsePositiveDuration(a.lengthText); err != nil {
			return fmt.Errorf("--for: %w", err)
		}
	}
	for _, filter := range filters {
		if err := topic.CheckFilter(filter); err != nil {
			return fmt.Errorf("%q is no filter: %w", filter, err)
		}
		if plain := topic.Plain(filter); plain != filter {
			return fmt.Errorf("%q would take messages away from the others that share it; write %q", filter, plain)
		}
	}
	a.filters = filters
	if len(filters) == 0 {
		a.filters = []string{"#"}
	}
	_, err = os.Stat(a.config)
	a.noConfig = !command.Flags().Changed("config") && errors.Is(err, fs.ErrNotExist)
	return nil
}

func (a *recordArguments) run(p Process) error {
	broker, err := a.broker()
	if err != nil {
		return err
	}
	if err := a.spareDaemon(&broker); err != nil {
		return err
	}
	broker.ClientID = "weirrecord" + rand.Text()[:12] // within the 23 letters and digits that every broker takes
	ctx, _ := p.CatchSignals()
	until := "until Ctrl-C"
	if a.length > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.length)
		defer cancel()
		until = "for " + form.FormatDuration(a.length)
	}
	fmt.Fprintf(p.Err, "Recording %s from %s %s.\n", strings.Join(a.filters, ", "), broker.Address, until)
	recorded, err := a.record(ctx, p, &broker)
	if err != nil {
		return fmt.Errorf("cannot record from %s: %w", broker.Address, err)
	}
	fmt.Fprintf(p.Err, "Messages recorded: %d.\n", recorded)
	return nil
}

func (a *recordArguments) broker() (config.Broker, error) {
	if a.url != "" || a.noConfig {
		return config.BrokerAt(cmp.Or(a.url, os.Getenv("WEIR_BROKER_URL"), "localhost"))
	}
	cfg, err := config.Load(a.config)
	if err != nil {
		return config.Broker{}, err
	}
	return cfg.Broker, nil
}

// spareDaemon refuses a login that the daemon has used. It may have a session even while it is stopped.
func (a *recordArguments) spareDaemon(broker *config.Broker) error {
	if a.sameLogin || a.noConfig || (broker.Username == "" && broker.TLS.CertFile == "") {
		return nil
	}
	cfg, err := config.LoadOffline(a.config)
	if err != nil {
		return err
	}
	if !mayShareSession(broker, &cfg.Broker) && (cfg.OutputBroker == nil || !mayShareSession(broker, cfg.OutputBroker)) {
		return nil
	}
	const advice = "Some brokers allow a login only one session, and would disconnect the daemon and discard what is queued for it. " +
		"Give --url another login, or add --same-login if this broker allows several"
	switch used, err := store.Exists(cfg.State.Dir); {
	case err != nil:
		return fmt.Errorf("cannot tell whether this login is in use (%w). %s", err, advice)
	case used:
		return fmt.Errorf("the state in %s shows that this login is in use. %s", cfg.State.Dir, advice)
	}
	return nil
}

// mayShareSession errs toward yes: one broker may have several names, and a port for each transport.
func mayShareSession(a, b *config.Broker) bool {
	sameLogin := (a.Username != "" && a.Username == b.Username) || (a.TLS.CertFile != "" && sameFile(a.TLS.CertFile, b.TLS.CertFile))
	x, y := a.Address, b.Address
	return sameLogin && (x.Port == y.Port || x.TLS != y.TLS || x.WebSocket != y.WebSocket)
}

func (a *recordArguments) record(ctx context.Context, p Process, broker *config.Broker) (recorded int, err error) {
	bar, start := newProgress(p.Err), time.Now()
	defer bar.erase()
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message"})
	log := zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(bar.above(p.Err))), zapcore.WarnLevel))
	var lines jsonl.Line
	err = mqttio.Listen(ctx, *broker, a.filters, log, func(batch []message.Incoming) error {
		now := time.Now()
		lines = lines[:0]
		for i := range batch {
			// Some brokers forward a topic that MQTT forbids, and with which the capture could not be read.
			if err := topic.CheckName(batch[i].Topic); err != nil {
				log.Warn(fmt.Sprintf("left out a message on %.80q: %v", batch[i].Topic, err))
				continue
			}
			lines = lines.Delivery(now, &batch[i]).End()
			recorded++
		}
		if _, err := p.Out.Write(lines); err != nil {
			return err
		}
		if a.length > 0 && !isTerminal(p.Out) {
			bar.show(fmt.Sprint(recorded, " messages"), float64(now.Sub(start))/float64(a.length))
		}
		return nil
	})
	return recorded, err
}
