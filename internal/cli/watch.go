package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"weir/config"
	"weir/internal/daemon/watch"
	"weir/internal/explain"
	"weir/message/topic"
	"weir/processor"
)

func watchCommand(p Process) *cobra.Command {
	var path string
	command := &cobra.Command{
		Use:   "watch [FILTER...]",
		Short: "Show what the running daemon does with each message, and why",
		Long: "Show the fate of each message whose topic matches a filter, or of all, as it happens: passed, held,\n" +
			"blocked, error, or untaken by any pipeline. A pipe gets JSON lines, as from replay --explain.\n" +
			"It takes the right to read the daemon's state directory. Ctrl-C ends it.",
		Example: "  weir watch 'zigbee2mqtt/freezer/#'\n  sudo weir watch -c /etc/weir/config.yaml | grep blocked",
		Args:    func(_ *cobra.Command, filters []string) error { return checkWatchFilters(filters) },
		RunE: failsWith(func(filters []string) error {
			cfg, err := loadWatchable(path)
			if err != nil {
				return err
			}
			return followUntilStopped(p, cfg, filters)
		}),
	}
	configFlag(command, &path)
	return command
}

func loadWatchable(path string) (*config.Config, error) {
	cfg, err := config.LoadOffline(path)
	if err == nil && !cfg.State.Enabled {
		return nil, errors.New("state.enabled is false, and the daemon can be watched only through its state directory")
	}
	return cfg, err
}

func checkWatchFilters(filters []string) error {
	for i, filter := range filters {
		if err := topic.CheckFilter(filter); err != nil {
			return fmt.Errorf("%q is no topic filter: %w", filter, err)
		}
		filters[i] = topic.Plain(filter)
	}
	return nil
}

// followUntilStopped ends quietly at a signal, even while a write is blocked, and when its reader goes.
func followUntilStopped(p Process, cfg *config.Config, filters []string) error {
	stopping, hangups := p.CatchSignals()
	ended := make(chan error, 1)
	go func() { ended <- follow(stopping, p, cfg, filters) }()
	select {
	case <-stopping.Done():
	case <-hangups:
	case err := <-ended:
		if stopping.Err() == nil && !errors.Is(err, syscall.EPIPE) {
			return err
		}
	}
	return nil
}

// warnOfUntaken returns a line for each filter that can show nothing.
func warnOfUntaken(cfg *config.Config, filters []string) string {
	var lines strings.Builder
	for _, filter := range filters {
		if !slices.ContainsFunc(cfg.Pipelines, func(spec processor.Spec) bool { return subscribesTo(&spec, filter) }) {
			fmt.Fprintf(&lines, "warning: %s is taken by no pipeline, so the broker does not send it to the daemon\n", filter)
		}
	}
	return lines.String()
}

func follow(ctx context.Context, p Process, cfg *config.Config, filters []string) error {
	client, err := watch.Connect(ctx, cfg.State.Dir, watch.Request{Filters: filters})
	if err != nil {
		return err
	}
	defer client.Close()
	fmt.Fprintln(p.Err, warnOfUntaken(cfg, filters)+"Watching the daemon. Ctrl-C ends it.")
	out, show := bufio.NewWriter(p.Out), showJSON
	if isTerminal(p.Out) {
		show = showReadable
	}
	for {
		line, missed, err := client.Next()
		if line != nil {
			err = show(out, line)
		}
		if line == nil || client.Idle() {
			err = cmp.Or(err, out.Flush())
		}
		if err != nil {
			return err
		}
		if missed > 0 {
			fmt.Fprintf(p.Err, "warning: missed %d lines here, which came faster than they were read; try a narrower filter\n", missed)
		}
	}
}

func subscribesTo(spec *processor.Spec, filter string) bool {
	return slices.ContainsFunc(spec.Filters(), func(own string) bool { return topic.Overlap(topic.Plain(own), filter) })
}

func showJSON(out io.Writer, line []byte) error {
	_, err := out.Write(line)
	return err
}

func showReadable(out io.Writer, line []byte) error {
	text, err := explain.Readable(line, os.Getenv("NO_COLOR") == "")
	if err == nil {
		_, err = io.WriteString(out, text)
	}
	return err
}
