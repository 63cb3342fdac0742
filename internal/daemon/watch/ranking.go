package watch

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"weir/internal/explain"
	"weir/message/form"
)

// maxRows bounds a ranking's memory. Messages of further devices count as missed.
const maxRows = 1_000_000

// Ranking sums up a watcher's counts by pipeline and device. It is safe for concurrent use.
type Ranking struct {
	mutex  sync.Mutex
	rows   map[[2]string]*Count
	missed int
}

// Follow adds what a client gets, until that ends.
func (r *Ranking) Follow(client *Client) error {
	for {
		var c Count
		line, missed, err := client.Next()
		if line != nil {
			err = json.Unmarshal(line, &c)
		}
		if err != nil {
			return err
		}
		r.add(&c, missed)
	}
}

func (r *Ranking) add(c *Count, missed int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.missed += missed
	key := [2]string{c.Pipeline, c.Device}
	switch row := r.rows[key]; {
	case missed > 0:
	case row != nil:
		row.In, row.Out, row.BytesIn = row.In+c.In, row.Out+c.Out, row.BytesIn+c.BytesIn
	case len(r.rows) == maxRows:
		r.missed++
	case r.rows == nil:
		r.rows = map[[2]string]*Count{key: c}
	default:
		r.rows[key] = c
	}
}

// Missed counts the arrivals and passes that it lacks.
func (r *Ranking) Missed() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.missed
}

func (r *Ranking) busiestFirst() []Count {
	r.mutex.Lock()
	rows := make([]Count, 0, len(r.rows))
	for _, row := range r.rows {
		rows = append(rows, *row)
	}
	r.mutex.Unlock()
	slices.SortFunc(rows, func(a, b Count) int {
		return cmp.Or(cmp.Compare(b.In, a.In), cmp.Compare(b.BytesIn, a.BytesIn), cmp.Compare(a.Pipeline, b.Pipeline), cmp.Compare(a.Device, b.Device))
	})
	return rows
}

// WriteLines writes one of JSON for each row.
func (r *Ranking) WriteLines(out io.Writer) error {
	buffered := bufio.NewWriter(out)
	for _, row := range r.busiestFirst() {
		_, _ = buffered.Write(row.Append(buffered.AvailableBuffer())) // Flush reports
	}
	return buffered.Flush()
}

// Table returns the first rows for a terminal, after the time in which they were counted.
func (r *Ranking) Table(elapsed time.Duration, width, most int) string {
	const figuresWidth, leastName = 44, 8
	nameWidth := max(leastName, (width-figuresWidth)/3)
	rows := r.busiestFirst()
	var text strings.Builder
	fmt.Fprintf(&text, "%d devices in %s, busiest first\n\n", len(rows), form.FormatDuration(elapsed.Round(time.Second)))
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "pipeline\tdevice\tin\tin/s\tout\tbytes in")
	for _, row := range rows[:min(len(rows), most)] {
		fmt.Fprintf(table, "%s\t%s\t%d\t%.1f\t%d\t%s\n", explain.Shortened(cmp.Or(row.Pipeline, "(none)"), nameWidth), explain.Shortened(row.Device, 2*nameWidth),
			row.In, float64(row.In)/elapsed.Seconds(), row.Out, form.FormatSize(float64(row.BytesIn)))
	}
	_ = table.Flush() // a Builder cannot fail
	return text.String()
}
