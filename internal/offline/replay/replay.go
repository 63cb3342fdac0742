// Package replay runs pipelines over a capture on a virtual clock.
package replay

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"weir/config"
	"weir/internal/offline/capture"
	"weir/message/clock"
	"weir/message/jsonl"
	"weir/processor"
)

// Options say what a replay gives beside the published messages.
type Options struct {
	// Explain adds a line for each discarded message.
	Explain bool
	// Observe, if set, sees every effect, with tracing on.
	Observe func(*processor.Effect)
}

type run struct {
	Options
	engine  *processor.Engine
	out     *bufio.Writer
	line    jsonl.Line
	summary Summary
}

// Run writes to out what the daemon would publish for the capture in source. Its
// memory follows the groups, not the capture's length. At a bad line it stops,
// having written what came before.
func Run(cfg *config.Config, source io.Reader, out io.Writer, options Options) (*Summary, error) {
	r := &run{
		Options: options,
		engine:  processor.New(processor.Options{Trace: options.Explain || options.Observe != nil}),
		out:     bufio.NewWriterSize(out, 64<<10),
		summary: Summary{firstErrors: map[errorKind]string{}},
	}
	r.engine.Configure(clock.Instant{}, cfg.Plan(), func() {})
	// Flushing before each read lets a live capture, piped in, show its output at once.
	err := r.play(capture.NewReader(flushingReader{source, r.out}))
	if flushErr := r.out.Flush(); flushErr != nil {
		return nil, fmt.Errorf("cannot write the output: %w", flushErr)
	}
	r.summary.Pipelines = r.engine.Stats()
	return &r.summary, err
}

type flushingReader struct {
	io.Reader
	out *bufio.Writer
}

func (f flushingReader) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.Reader.Read(p)
}

func (r *run) play(records *capture.Reader) error {
	chain := processor.NewChain(r.engine, r.handle)
	for {
		record, err := records.Read()
		if errors.Is(err, io.EOF) {
			chain.Advance(clock.Instant{Steady: math.MaxInt64})
			return nil
		}
		if err != nil {
			return err
		}
		r.summary.note(&record)
		chain.Add(clock.At(record.At), record.Incoming)
	}
}

func (r *run) handle(effects []processor.Effect) {
	for i := range effects {
		effect := &effects[i]
		if r.Observe != nil {
			r.Observe(effect)
		}
		switch effect.Kind {
		case processor.PublishOutput, processor.PublishSide:
			r.write(r.line[:0].Publication(effect.At.Wall(), &effect.Outgoing))
		case processor.Blocked:
			r.explain(effect, "blocked")
		case processor.Failed:
			r.summary.noteError(effect)
			r.explain(effect, "error")
		case processor.UnknownControl:
			r.summary.UnknownControls++
		case processor.ReleasedEarly, processor.Received, processor.Passed:
		}
	}
}

func (r *run) explain(effect *processor.Effect, fate string) {
	if !r.Explain {
		return
	}
	step, reason := effect.Step.Kind, effect.Reason
	if step == "" {
		step = "arrival"
	}
	if effect.Fault.Failed() {
		reason = effect.Fault.String()
	}
	r.write(r.line[:0].Begin(effect.At.Wall(), effect.Topic).Payload(effect.Payload).Text("pipeline", effect.Pipeline).
		Text("fate", fate).Text("step", step).Number("step_number", effect.Step.Number).Text("reason", reason))
}

func (r *run) write(line jsonl.Line) {
	r.line = line.End()
	_, _ = r.out.Write(r.line) // the writer keeps its error for the next Flush
}
