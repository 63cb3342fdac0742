package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"weir/config"
	"weir/internal/daemon/watch"
	"weir/message/form"
)

const defaultTopTime = 10 * time.Second

func topCommand(p Process) *cobra.Command {
	var path, length string
	var limit time.Duration
	command := &cobra.Command{
		Use:   "top [FILTER...]",
		Short: "Name the devices that send the running daemon the most messages",
		Long: "Count the messages whose topic matches a filter, or all, for each pipeline and group. The busiest come first.\n" +
			"Devices that share a topic get a row each only where a pipeline's group_by tells them apart.\n" +
			"A terminal gets a table that refreshes, until Ctrl-C. A pipe gets one JSON line for each row, after --for.\n" +
			"It takes the right to read the daemon's state directory.",
		Example: "  weir top\n  sudo weir top -c /etc/weir/config.yaml --for 1m 'plant/#' | head -5",
		Args:    func(_ *cobra.Command, filters []string) error { return checkWatchFilters(filters) },
		PreRunE: func(command *cobra.Command, _ []string) (err error) {
			if command.Flags().Changed("for") {
				limit, err = form.ParsePositiveDuration(length)
			} else if !isTerminal(p.Out) {
				limit = defaultTopTime
			}
			if err != nil {
				return fmt.Errorf("--for: %w", err)
			}
			return nil
		},
		RunE: failsWith(func(filters []string) error {
			cfg, err := loadWatchable(path)
			if err != nil {
				return err
			}
			return top(p, cfg, filters, limit)
		}),
	}
	configFlag(command, &path)
	command.Flags().StringVar(&length, "for", "", "count for this `DURATION` (default: 10s, or until Ctrl-C on a terminal)")
	return command
}

// top counts for as long as the limit says, if there is one. A signal or the daemon's end cuts that short, and what is counted is still shown.
func top(p Process, cfg *config.Config, filters []string, limit time.Duration) error {
	stopping, _ := p.CatchSignals()
	ctx, cancel := context.WithCancel(stopping)
	defer cancel()
	warnings := warnOfUntaken(cfg, filters)
	client, err := watch.Connect(ctx, cfg.State.Dir, watch.Request{Filters: filters, Counts: true})
	if err != nil {
		return err
	}
	defer client.Close()
	if limit > 0 {
		defer time.AfterFunc(limit, cancel).Stop()
	}
	started, ranking, ended := time.Now(), &watch.Ranking{}, make(chan error, 1)
	go func() { ended <- ranking.Follow(client) }()
	show := func() error { return ranking.WriteLines(p.Out) }
	var refresh <-chan time.Time
	if isTerminal(p.Out) {
		show, refresh = func() error { return drawRanking(p.Out, warnings, ranking, time.Since(started)) }, time.Tick(time.Second)
	} else {
		fmt.Fprintf(p.Err, "%sCounting for %s.\n", warnings, form.FormatDuration(limit))
	}
	for {
		select {
		case <-refresh:
			_ = show() // the last one reports
		case cause := <-ended:
			if ctx.Err() != nil {
				cause = nil
			}
			if missed := ranking.Missed(); missed > 0 && refresh == nil {
				fmt.Fprintf(p.Err, "warning: %s\n", describeMissed(missed))
			}
			if err := show(); !errors.Is(err, syscall.EPIPE) {
				return errors.Join(cause, err)
			}
			return cause
		}
	}
}

func describeMissed(missed int) string {
	return fmt.Sprintf("missed about %d messages, so the counts are too low; try a narrower filter", missed)
}

// drawRanking fills a terminal anew.
func drawRanking(out io.Writer, warnings string, ranking *watch.Ranking, elapsed time.Duration) error {
	const clearScreen, spareLines, usualWidth, usualHeight = "\x1b[H\x1b[2J", 5, 80, 24
	width, height, err := term.GetSize(int(out.(*os.File).Fd()))
	if err != nil || height == 0 {
		width, height = usualWidth, usualHeight
	}
	text := clearScreen + warnings + ranking.Table(elapsed, width, max(1, height-spareLines-strings.Count(warnings, "\n")))
	if missed := ranking.Missed(); missed > 0 {
		text += "It has " + describeMissed(missed) + ".\n"
	}
	_, err = io.WriteString(out, text)
	return err
}
