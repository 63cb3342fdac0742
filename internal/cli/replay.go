package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"weir/config"
	"weir/internal/offline/replay"
	"weir/internal/offline/report"
	"weir/message/ref"
)

type replayArguments struct {
	config          string
	capture         captureInput
	report, summary string
	plot            []string
	strict          bool
	options         replay.Options
}

func replayCommand(p Process) *cobra.Command {
	var a replayArguments
	command := &cobra.Command{
		Use:   "replay [CAPTURE]",
		Short: "Run the pipelines over a capture, and measure what their thinning costs",
		Long: "Run the pipelines over a capture (by default, standard input) on a virtual clock, and print\n" +
			"what the daemon would publish. Standard error gets a summary: what was saved, and how far the\n" +
			"readings are from the survivors for a consumer that holds the last value or draws lines.",
		Example: "  weir replay capture.jsonl\n  weir replay capture.jsonl --report report.html > /dev/null\n" +
			"  weir replay export.csv --strict --summary summary.json > /dev/null",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: func(_ *cobra.Command, args []string) error { return a.complete(args) },
		RunE:    failsWith(func([]string) error { return a.run(p) }),
	}
	configFlag(command, &a.config)
	a.capture.flags(command)
	flags := command.Flags()
	flags.BoolVar(&a.options.Explain, "explain", false, "add a line for each discarded or untaken message, with the step and the reason")
	flags.StringVar(&a.report, "report", "", "write a page with charts to this HTML `FILE`")
	flags.StringVar(&a.summary, "summary", "", "write the summary to this JSON `FILE`")
	flags.StringSliceVar(&a.plot, "plot", nil, "the `FIELDS` to measure and draw (default: those that the steps name, else all numbers)")
	flags.BoolVar(&a.strict, "strict", false, "exit with 1 if there is any error or notice")
	return command
}

func (a *replayArguments) complete(args []string) error {
	if err := a.capture.complete(args); err != nil {
		return err
	}
	for _, name := range a.plot {
		field, err := ref.Parse(strings.TrimSpace(name))
		if err != nil {
			return fmt.Errorf("--plot: %w", err)
		}
		a.options.Plot = append(a.options.Plot, field)
	}
	return cmp.Or(checkOutput("--report", a.report, a.config, a.capture.path), checkOutput("--summary", a.summary, a.config, a.capture.path, a.report))
}

// checkOutput refuses a path to write to that is one of the others.
func checkOutput(flag, path string, others ...string) error {
	for _, other := range others {
		if path != "" && sameFile(path, other) {
			return fmt.Errorf("%s would overwrite %s; name another file", flag, path)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return filepath.Clean(a) == filepath.Clean(b) || (errA == nil && errB == nil && os.SameFile(first, second))
}

func (a *replayArguments) run(p Process) error {
	cfg, err := config.LoadOffline(a.config)
	if err != nil {
		return err
	}
	tuneCollector()
	summary, err := a.play(p, cfg)
	if err != nil {
		return err
	}
	printWarnings(p.Err, cfg, summary.First)
	fmt.Fprint(p.Err, summary)
	err = errors.Join(
		writeOutput(p, "summary", a.summary, summary.WriteJSON),
		writeOutput(p, "report", a.report, func(out io.Writer) error { return report.Write(out, summary) }),
	)
	if failure := summary.Failure(); err == nil && a.strict && failure != nil {
		return fmt.Errorf("--strict: %w", failure)
	}
	return err
}

// writeOutput does nothing without a path.
func writeOutput(p Process, what, path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var contents bytes.Buffer
	err := write(&contents)
	if err == nil {
		err = os.WriteFile(path, contents.Bytes(), 0o666)
	}
	if err != nil {
		return fmt.Errorf("cannot write the %s: %w", what, err)
	}
	fmt.Fprintf(p.Err, "The %s is in %s.\n", what, path)
	return nil
}

func (a *replayArguments) play(p Process, cfg *config.Config) (*replay.Summary, error) {
	source, err := a.capture.open(p, "Replaying", cfg.Zone)
	if err != nil {
		return nil, err
	}
	defer source.close()
	out := bufio.NewWriterSize(source.out, 64<<10)
	source.BeforeRead = out.Flush // so that a live capture, piped in, shows its output at once
	summary, err := replay.Run(cfg, source, out, a.options)
	if err := out.Flush(); err != nil {
		return nil, fmt.Errorf("cannot write the output: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.name, err)
	}
	summary.CaptureNotes = source.Notes()
	return summary, nil
}
