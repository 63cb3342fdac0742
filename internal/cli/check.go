package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"weir/config"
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
	if cfg.OutputBroker != nil {
		fmt.Fprintf(&text, "Output broker: %s\n", describeBroker(cfg.OutputBroker))
	}
	if cfg.State.Enabled {
		fmt.Fprintf(&text, "State: %s\n", cfg.State.Dir)
	} else {
		fmt.Fprintln(&text, "State: in memory only")
	}
	for i := range cfg.Pipelines {
		pipeline := &cfg.Pipelines[i]
		fmt.Fprintf(&text, "\nPipeline %s\n  %s\n", pipeline.Name, strings.Join(pipeline.Describe(now), "\n  "))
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
