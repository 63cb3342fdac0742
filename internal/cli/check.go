package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"weir/budget"
	"weir/config"
	"weir/internal/explain"
	"weir/message"
	"weir/message/form"
)

func checkCommand(p Process) *cobra.Command {
	var path string
	command := &cobra.Command{
		Use:   "check",
		Short: "Validate a configuration and say what it does, without connecting",
		Args:  cobra.NoArgs,
		RunE: failsWith(func([]string) error {
			cfg, err := config.Load(path)
			if err != nil {
				return err
			}
			printWarnings(p.Err, cfg, time.Now())
			_, err = io.WriteString(p.Out, describe(path, cfg, time.Now()))
			return err
		}),
	}
	configFlag(command, &path)
	return command
}

func printWarnings(out io.Writer, cfg *config.Config, now time.Time) {
	for _, warning := range cfg.Warnings(now) {
		fmt.Fprintln(out, "warning:", warning)
	}
}

func describe(path string, cfg *config.Config, now time.Time) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s is valid.\n\nBroker: %s\n", path, describeBroker(&cfg.Broker))
	text.WriteString(describeStatus(cfg, message.Broker))
	if cfg.OutputBroker != nil {
		fmt.Fprintf(&text, "Output broker: %s\n", describeBroker(cfg.OutputBroker))
		text.WriteString(describeStatus(cfg, message.OutputBroker))
	}
	if cfg.Budget != nil {
		text.WriteString(describeBudget(cfg.Budget, now))
	}
	if cfg.State.Enabled {
		fmt.Fprintf(&text, "State: %s\n", cfg.State.Dir)
	} else {
		fmt.Fprintln(&text, "State: in memory only")
	}
	for i := range cfg.Pipelines {
		pipeline := &cfg.Pipelines[i]
		sentences := pipeline.Describe(cfg.Topology().Resolve(pipeline.Direction), now)
		fmt.Fprintf(&text, "\nPipeline %s\n  %s\n", pipeline.Name, strings.Join(sentences, "\n  "))
	}
	return text.String()
}

func describeBroker(broker *config.Broker) string {
	text := broker.Address.String()
	if broker.MQTT5 {
		text += ", over MQTT 5"
	}
	if broker.Pace > 0 {
		text += ", publishing at most once in " + form.FormatDuration(broker.Pace)
	}
	return text
}

// describeStatus returns the indented lines about a broker's status, if it has one.
func describeStatus(cfg *config.Config, side message.Side) string {
	status := cfg.Statuses[side]
	if status.Topic == "" {
		return ""
	}
	present, gone := "online", "When Weir is gone"
	if status.Borrowed {
		present = "the last message that a pipeline sent there, or nothing if there was none"
		if cfg.OutputBroker != nil {
			gone += ", or the other broker is down"
		}
	}
	return fmt.Sprintf("  Status: while Weir is connected, %s retains %s.\n  %s, it retains %s.\n",
		explain.Printable(status.Topic), present, gone, explain.Printable(cmp.Or(status.Offline, "nothing")))
}

// describeBudget returns the indented lines about one.
func describeBudget(terms *budget.Terms, now time.Time) string {
	_, end := terms.PeriodAt(now)
	text := fmt.Sprintf("  Budget: %s. The next period starts on %s.\n", terms.Plan, end.In(terms.Zone).Format("Mon 2006-01-02 15:04:05 MST"))
	if terms.Block > 0 {
		text += fmt.Sprintf("  Each started %d bytes of a payload count as one message.\n", terms.Block)
	}
	if terms.Unit == budget.Bytes {
		pings := terms.Pings(terms.Usual())
		text += fmt.Sprintf("  With a keepalive of %s, its pings cost up to %s %s, or %.2g%% of it.\n",
			form.FormatDuration(terms.KeepAlive), terms.Unit.Format(pings), terms.Calendar, 100*float64(pings)/float64(terms.Limit))
	}
	return text
}
