package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"weir/config"
	"weir/internal/offline/replay"
	"weir/internal/offline/report"
	"weir/message/ref"
)

type replayArguments struct {
	config, capture string
	explain         bool
	report, plot    string
	field           ref.Reference
}

func replayCommand(p Process) *cobra.Command {
	var a replayArguments
	command := &cobra.Command{
		Use:   "replay [CAPTURE]",
		Short: "Run the pipelines over a capture, without a broker",
		Long: "Run the pipelines over a capture (by default, standard input) on a virtual clock, and print\n" +
			"what the daemon would publish. A summary goes to standard error.",
		Example: "  mosquitto_sub -t 'sensors/#' -F %j > capture.jsonl\n  weir replay capture.jsonl\n" +
			"  weir replay capture.jsonl --report report.html --plot temperature > /dev/null",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: func(_ *cobra.Command, args []string) error { return a.complete(args) },
		RunE:    failsWith(func([]string) error { return a.run(p) }),
	}
	configFlag(command, &a.config)
	command.Flags().BoolVar(&a.explain, "explain", false, "add a line for each discarded message, with the step and the reason")
	command.Flags().StringVar(&a.report, "report", "", "write a page with charts to this HTML `FILE`")
	command.Flags().StringVar(&a.plot, "plot", "", "the numeric `FIELD` that the report draws (default: the whole payload)")
	return command
}

func (a *replayArguments) complete(args []string) (err error) {
	if len(args) > 0 && args[0] != "-" {
		a.capture = args[0]
	}
	if a.plot != "" && a.report == "" {
		return errors.New("--plot needs --report FILE.html")
	}
	if sameFile(a.report, a.capture) || sameFile(a.report, a.config) {
		return fmt.Errorf("--report would overwrite %s; name another file", a.report)
	}
	if a.field, err = ref.Parse(cmp.Or(a.plot, "payload")); err != nil {
		return fmt.Errorf("--plot: %w", err)
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (a *replayArguments) run(p Process) error {
	cfg, err := config.LoadOffline(a.config)
	if err != nil {
		return err
	}
	tuneCollector()
	options := replay.Options{Explain: a.explain}
	plotter := report.NewPlotter(a.field)
	if a.report != "" {
		options.Observe = plotter.Observe
	}
	summary, err := a.play(p, cfg, options)
	if err != nil {
		return err
	}
	printWarnings(p.Err, cfg, summary.First)
	fmt.Fprint(p.Err, summary)
	if a.report == "" {
		return nil
	}
	if plotter.Empty() {
		fmt.Fprintf(p.Err, "warning: no message has a number in %s, so the report has no chart; name a field with --plot\n", a.field)
	}
	var page bytes.Buffer
	if err := plotter.Write(&page, cfg, summary); err != nil {
		return err
	}
	if err := os.WriteFile(a.report, page.Bytes(), 0o666); err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	fmt.Fprintf(p.Err, "The report is in %s.\n", a.report)
	return nil
}

func (a *replayArguments) play(p Process, cfg *config.Config, options replay.Options) (*replay.Summary, error) {
	source := p.In
	if a.capture != "" {
		file, err := os.Open(a.capture)
		if err != nil {
			return nil, fmt.Errorf("cannot read the capture: %w", err)
		}
		defer file.Close()
		source = file
	}
	out := p.Out
	if file, isFile := source.(*os.File); isFile && isTerminal(p.Err) {
		if isTerminal(file) {
			fmt.Fprintln(p.Err, "Reading a capture from the terminal; Ctrl-D ends it.")
		}
		bar := newProgress(file, p.Err)
		defer bar.erase()
		if source = bar; isTerminal(out) {
			out = bar.above(out)
		}
	}
	summary, err := replay.Run(cfg, source, out, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(a.capture, "standard input"), err)
	}
	return summary, nil
}
