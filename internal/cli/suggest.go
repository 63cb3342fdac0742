package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"weir/internal/offline/suggest"
	"weir/message/ref"
)

type suggestArguments struct {
	capture      captureInput
	keep, budget string
	options      suggest.Options
}

func suggestCommand(p Process) *cobra.Command {
	var a suggestArguments
	command := &cobra.Command{
		Use:   "suggest [CAPTURE]",
		Short: "Propose a configuration for a capture",
		Long: "Propose a configuration for a capture (by default, standard input), with the share that each\n" +
			"pipeline keeps and its worst errors. Standard error gets the families of topics, noisiest first.",
		Example: "  weir suggest capture.jsonl > config.yaml\n  weir suggest export.csv --lines --keep 5%\n" +
			"  weir suggest capture.jsonl --budget 50MB/month",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: a.complete,
		RunE:    failsWith(func([]string) error { return a.run(p) }),
	}
	a.capture.flags(command)
	flags := command.Flags()
	flags.BoolVar(&a.options.Lines, "lines", false, "propose trend and track, for a consumer that draws lines, where payloads carry a time")
	flags.StringVar(&a.keep, "keep", "", "find the tightest tolerances that keep at most this `SHARE` of the messages, such as 5%")
	flags.StringVar(&a.budget, "budget", "", "find the tightest tolerances that fit this `PLAN`, such as 50MB/month or '8000 messages/day'")
	return command
}

func (a *suggestArguments) complete(command *cobra.Command, args []string) (err error) {
	switch keep, budget := command.Flags().Changed("keep"), command.Flags().Changed("budget"); {
	case keep && budget:
		err = errors.New("give --keep or --budget, not both")
	case keep:
		a.options.Target.Share, err = parseShare(a.keep)
	case budget:
		a.options.Target, err = parseBudget(a.budget)
	}
	if err != nil {
		return err
	}
	return a.capture.complete(args)
}

func parseShare(text string) (float64, error) {
	percent, ok := ref.ParseNumber(text)
	if !ok || percent.Unit() != "%" || percent.Float() <= 0 || percent.Float() > 100 {
		return 0, fmt.Errorf("--keep: %q is no share; write a percentage above 0 and up to 100, such as 5%%", text)
	}
	return percent.Float() / 100, nil
}

func parseBudget(text string) (suggest.Target, error) {
	target, err := suggest.NewBudget(text)
	if err != nil {
		return target, fmt.Errorf("--budget: %w", err)
	}
	return target, nil
}

func (a *suggestArguments) run(p Process) error {
	tuneCollector()
	source, err := a.capture.open(p, "Reading", time.Local)
	if err != nil {
		return err
	}
	a.options.Progress = source.bar.show
	suggestion, err := suggest.Run(source, a.options)
	source.close()
	for _, note := range source.Notes() {
		fmt.Fprintln(p.Err, note)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", source.name, err)
	}
	fmt.Fprint(p.Err, suggestion.Overview)
	if _, err := io.WriteString(p.Out, suggestion.Configuration); err != nil {
		return fmt.Errorf("cannot write the configuration: %w", err)
	}
	return nil
}
