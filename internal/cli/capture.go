package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"weir/internal/offline/capture"
)

// captureInput is the arguments that name a capture.
type captureInput struct {
	path       string // empty for standard input
	timeColumn string
	timeFormat capture.TimeFormat
}

func (c *captureInput) flags(command *cobra.Command) {
	command.Flags().StringVar(&c.timeColumn, "time-column", "", "the `HEADER` of a table's time column")
	command.Flags().Var(&c.timeFormat, "time-format", "how a table's ambiguous times are written: dmy, mdy, ymd, unix or spreadsheet")
}

func (c *captureInput) complete(args []string) error {
	if len(args) > 0 && args[0] != "-" {
		c.path = args[0]
	}
	return nil
}

// reader goes by the file's name where that tells the form, and else by the contents.
func (c *captureInput) reader(source io.Reader, options capture.CSVOptions) *capture.Reader {
	switch strings.ToLower(filepath.Ext(c.path)) {
	case ".csv", ".tsv":
		return capture.NewCSVReader(source, options)
	case ".json", ".jsonl", ".ndjson":
		return capture.NewReader(source)
	default:
		return capture.NewAnyReader(source, options)
	}
}

// openCapture is a capture being read, with a progress bar if there is a terminal.
type openCapture struct {
	*capture.Reader
	// name is the capture's name in errors.
	name string
	// out is the command's standard output, kept clear of the bar.
	out  io.Writer
	file *os.File
	bar  *progress
}

// open labels the bar with activity. Zone is for the times in a table that have no offset.
func (c *captureInput) open(p Process, activity string, zone *time.Location) (*openCapture, error) {
	opened := &openCapture{name: cmp.Or(c.path, "standard input"), out: p.Out, bar: newProgress(p.Err)}
	source := p.In
	if c.path != "" {
		var err error
		if opened.file, err = os.Open(c.path); err != nil {
			return nil, fmt.Errorf("cannot read the capture: %w", err)
		}
		source = opened.file
	}
	if isTerminal(p.Out) {
		opened.out = opened.bar.above(p.Out)
	}
	// JSON lines are done when they are read. A table has then only been sorted, and reports the rest itself.
	const sortingShare = 0.3
	readShare := 1.0
	if file, isFile := source.(*os.File); isFile {
		if isTerminal(file) {
			fmt.Fprintln(p.Err, "Reading a capture from the terminal; Ctrl-D ends it.")
		}
		source = reporting(file, func(done float64) { opened.bar.show(activity, readShare*done) })
	}
	name := filepath.Base(cmp.Or(c.path, "stdin"))
	opened.Reader = c.reader(source, capture.CSVOptions{
		Topic: strings.TrimSuffix(name, filepath.Ext(name)), TimeColumn: c.timeColumn, TimeFormat: c.timeFormat, Zone: zone,
		Progress: func(done float64) { opened.bar.show(activity, sortingShare+(1-sortingShare)*done) },
	})
	if opened.IsTable() {
		readShare = sortingShare
	} else if c.timeColumn != "" || c.timeFormat != "" {
		opened.close()
		return nil, errors.New("--time-column and --time-format are for a table, and this capture is JSON lines")
	}
	return opened, nil
}

// close erases the bar. It may be called again.
func (c *openCapture) close() {
	c.bar.erase()
	c.Close()
	if c.file != nil {
		_ = c.file.Close() // it was only read
	}
}
