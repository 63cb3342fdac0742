package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"weir/internal/demo"
)

func demoCommand(p Process) *cobra.Command {
	var length time.Duration
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch Weir thin simulated sensors, on a broker of its own",
		Args:  cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("for") && length <= 0 {
				return errors.New("--for needs a duration above zero, such as 10s")
			}
			return nil
		},
		RunE: failsWith(func([]string) error {
			ctx, _ := p.CatchSignals()
			if length > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, length)
				defer cancel()
			}
			return demo.Run(ctx, demo.Options{Out: p.Out, Log: p.Err, Redraw: isTerminal(p.Out), Version: version()})
		}),
	}
	command.Flags().DurationVar(&length, "for", 0, "end after this long, such as 10s, instead of at Ctrl-C")
	return command
}
