package demo

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"weir/processor"
)

// The strips show ten seconds.
const (
	columns        = 50
	ticksPerColumn = 4
)

var bars = []rune("▁▂▃▄▅▆▇█")

// strip is a row of bars, one for each column in which a message went by.
type strip struct{ cells []rune }

// mark draws a reading that was taken so long ago, which for a trend is a while.
func (s *strip) mark(from *sensor, value float64, age time.Duration) {
	height := math.Round((value - from.low) / (from.high - from.low) * float64(len(bars)-1))
	cell := &s.cells[max(0, len(s.cells)-1-int(max(0, age)/(ticksPerColumn*tick)))]
	*cell = max(*cell, bars[int(min(max(height, 0), float64(len(bars)-1)))])
}

func (s *strip) shift() { s.cells = append(s.cells[max(0, len(s.cells)-columns+1):], ' ') }

// view shows what goes in and what comes out. It is safe for concurrent use.
type view struct {
	mutex  sync.Mutex
	out    io.Writer
	redraw bool
	err    error

	ticks    int
	in, kept []strip
	latest   []string
	// stats has those of each sensor's pipeline.
	stats []processor.Stats
	// drawn counts the lines of the picture that is on the screen.
	drawn int
}

func newView(out io.Writer, redraw bool) *view {
	v := &view{out: out, redraw: redraw, in: make([]strip, len(sensors)), kept: make([]strip, len(sensors)), latest: make([]string, len(sensors))}
	v.stats = make([]processor.Stats, len(sensors))
	v.shift()
	return v
}

func (v *view) shift() {
	for i := range sensors {
		v.in[i].shift()
		v.kept[i].shift()
	}
}

func (v *view) print(text string) {
	if v.err == nil {
		_, v.err = io.WriteString(v.out, text)
	}
}

func (v *view) introduce(brokerAddress, httpAddress string) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.print(fmt.Sprintf("Four simulated sensors publish to a broker on %s.\nWeir thins sensors/# into thinned/#. Ctrl-C ends the demo.\n"+
		"Status page: http://%s/\n\n", brokerAddress, httpAddress))
}

func (v *view) sent(sensor int, value float64) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.in[sensor].mark(&sensors[sensor], value, 0)
}

func (v *view) survived(topic, payload string) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	i := slices.IndexFunc(sensors, func(s sensor) bool { return topic == "thinned/"+s.name })
	if i < 0 {
		return
	}
	v.kept[i].mark(&sensors[i], gjson.Get(payload, sensors[i].field).Float(), time.Since(time.UnixMilli(gjson.Get(payload, "ts").Int())))
	v.latest[i] = payload
	if !v.redraw {
		v.print(fmt.Sprintf("%6.1fs  %-14s  %s\n", (time.Duration(v.ticks) * tick).Seconds(), topic, payload))
	}
}

// advance ends a tick, and returns the first error in writing.
func (v *view) advance(stats []processor.Stats) error {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	copy(v.stats, stats)
	v.ticks++
	if v.ticks%ticksPerColumn == 0 {
		if v.redraw {
			v.draw()
		}
		v.shift()
	}
	return v.err
}

func (v *view) conclude() error {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.err != nil {
		return nil // advance has reported it
	}
	if !v.redraw {
		v.print("\n")
	}
	v.draw()
	return v.err
}

func (v *view) draw() {
	var picture strings.Builder
	var total processor.Counters
	for i, s := range sensors {
		counts := &v.stats[i]
		fmt.Fprintf(&picture, "%s: keeps %s\n", s.name, s.rule)
		fmt.Fprintf(&picture, "   in  %-*s %5d\n", columns, string(v.in[i].cells), counts.Received)
		fmt.Fprintf(&picture, "  out  %-*s %5d  %s saved\n", columns, string(v.kept[i].cells), counts.Passed, counts.MessagesSaved())
		fmt.Fprintf(&picture, "       %s\n\n", v.latest[i])
		total.Received += counts.Received
		total.Blocked += counts.Blocked
		total.Passed += counts.Passed
	}
	fmt.Fprintf(&picture, "Total: %d in, %d out, %s saved\n", total.Received, total.Passed, total.MessagesSaved())
	text := picture.String()
	if v.drawn > 0 {
		const upAndClear = "\r\x1b[%dA\x1b[J"
		text = fmt.Sprintf(upAndClear, v.drawn) + text
	}
	v.print(text)
	v.drawn = strings.Count(text, "\n")
}
