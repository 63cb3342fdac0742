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
}

func (c *captureInput) flags(command *cobra.Command) {
	command.Flags().StringVar(&c.timeColumn, "time-column", "", "the `HEADER` of a CSV file's time column")
}

func (c *captureInput) complete(args []string) error {
	if len(args) > 0 && args[0] != "-" {
		c.path = args[0]
	}
	if c.timeColumn != "" && !c.isTable() {
		return errors.New("--time-column is for a file whose name ends in .csv")
	}
	return nil
}

func (c *captureInput) isTable() bool {
	extension := strings.ToLower(filepath.Ext(c.path))
	return extension == ".csv" || extension == ".tsv"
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
	report := func(done float64) { opened.bar.show(activity, done) }
	if c.isTable() {
		opened.Reader = capture.NewCSVReader(source, capture.CSVOptions{
			Topic:      strings.TrimSuffix(filepath.Base(c.path), filepath.Ext(c.path)),
			TimeColumn: c.timeColumn, Zone: zone, Size: sizeOf(opened.file), Progress: report,
		})
		return opened, nil
	}
	if file, isFile := source.(*os.File); isFile {
		if isTerminal(file) {
			fmt.Fprintln(p.Err, "Reading a capture from the terminal; Ctrl-D ends it.")
		}
		source = reporting(file, report)
	}
	opened.Reader = capture.NewReader(source)
	return opened, nil
}

// close erases the bar. It may be called again.
func (c *openCapture) close() {
	c.bar.erase()
	if c.file != nil {
		_ = c.file.Close() // it was only read
	}
}
