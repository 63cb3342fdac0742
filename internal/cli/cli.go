// Package cli is the weir command: its verbs, flags, output and exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"weir/config"
)

// The exit statuses.
const (
	exitDone = iota
	exitFailed
	exitUsage
)

// Process is what the command needs of the process that it runs in.
type Process struct {
	In       io.Reader
	Out, Err io.Writer
	// CatchSignals is called by the verbs that stop cleanly, once.
	CatchSignals func() (stopping context.Context, reloads <-chan os.Signal)
	// Restart, if set, replaces the process with a new start of the same command. It returns only if it cannot.
	Restart func()
}

// failure is an error of a command that was used rightly. Any other is wrong usage.
type failure struct{ error }

func failsWith(do func(args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		if err := do(args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// Main runs the command and returns its exit status.
func Main(args []string, p Process) int {
	root := &cobra.Command{
		Use:   "weir",
		Short: "Weir sits beside an MQTT broker and thins noisy telemetry.",
		Example: "  weir demo\n  weir record --for 10m > capture.jsonl\n  weir suggest capture.jsonl > config.yaml\n" +
			"  weir replay capture.jsonl --report report.html > /dev/null\n  weir run",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("weir {{.Version}}\n")
	root.AddCommand(runCommand(p), checkCommand(p), recordCommand(p), suggestCommand(p),
		replayCommand(p), watchCommand(p), topCommand(p), demoCommand(p), readyCommand(p))
	root.SetArgs(append([]string{}, args...))
	root.SetOut(p.Out)
	root.SetErr(p.Err)
	if len(args) == 0 {
		root.SetOut(p.Err)
		_ = root.Execute() // it only prints the help
		return exitUsage
	}
	command, err := root.ExecuteC()
	if err == nil {
		return exitDone
	}
	failed, isFailure := errors.AsType[failure](err)
	if !isFailure {
		fmt.Fprintf(p.Err, "weir: %v\nSee %s --help.\n", err, command.CommandPath())
		return exitUsage
	}
	if _, located := errors.AsType[config.Problems](failed.error); !located {
		fmt.Fprint(p.Err, "weir: ")
	}
	fmt.Fprintln(p.Err, err)
	return exitFailed
}

func configFlag(command *cobra.Command, path *string) {
	command.Flags().StringVarP(path, "config", "c", "config.yaml", "the configuration `FILE`")
	cobra.CheckErr(command.MarkFlagFilename("config", "yaml", "yml"))
}

func isTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}
