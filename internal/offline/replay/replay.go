// Package replay runs pipelines over a capture on a virtual clock, and sums up what they did.
package replay

import (
	"errors"
	"fmt"
	"io"

	"weir/budget"
	"weir/config"
	"weir/internal/explain"
	"weir/internal/offline/capture"
	"weir/internal/offline/cost"
	"weir/message"
	"weir/message/clock"
	"weir/message/jsonl"
	"weir/message/ref"
	"weir/processor"
)

// Source gives a capture's records, and then io.EOF.
type Source interface {
	Read() (capture.Record, error)
}

// Options say what a replay gives beside the published messages.
type Options struct {
	// Explain adds a line for each message that is discarded, or that no pipeline takes.
	Explain bool
	// Plot names the fields to measure, in place of those that the steps name.
	Plot []ref.Reference
	// CountsOnly saves the time and memory of measuring. Each pipeline's Cost is then empty,
	// and untaken messages are not counted.
	CountsOnly bool
	// Priced, unless nil, has Summary.Billed count all output as if it crossed a link on those terms. Nothing scales or waits for it.
	Priced *budget.Terms
}

type run struct {
	Options
	topology processor.Topology
	out      io.Writer
	line     jsonl.Line
	writeErr error
	meter    cost.Meter
	summary  *Summary
	byName   map[string]*Pipeline
	untaken  *untakenFilter
	engine   *processor.Engine
	chain    *processor.Chain
	// uplink is nil without a budget.
	uplink  *uplink
	pricing pricing
	// latest is the capture's last message so far.
	latest message.Incoming
	// takingLatest says that the next effects are those of latest itself, and not of a timer or of output that has come back.
	takingLatest bool
}

// Run writes to out, unless that is nil, what the daemon would publish for the
// capture. At a bad record it stops, having written what came before.
func Run(cfg *config.Config, source Source, out io.Writer, options Options) (*Summary, error) {
	r := &run{
		Options: options, topology: cfg.Topology(), out: out, meter: cost.NewMeter(cfg.Pipelines, options.Plot), untaken: newUntakenFilter(cfg),
		summary: &Summary{Pipelines: make([]Pipeline, len(cfg.Pipelines)), plot: options.Plot, twoBrokers: cfg.OutputBroker != nil},
		byName:  map[string]*Pipeline{},
	}
	for i := range cfg.Pipelines {
		r.summary.Pipelines[i] = Pipeline{Spec: &cfg.Pipelines[i], firstErrors: map[string]string{}}
		r.byName[cfg.Pipelines[i].Name] = &r.summary.Pipelines[i]
	}
	r.engine = processor.New(processor.Options{Trace: options.Explain || !options.CountsOnly, Brief: !options.Explain})
	r.engine.Configure(clock.Instant{}, cfg.Plan())
	r.chain, r.pricing.estimate.Terms = processor.NewChain(r.engine, r.handle), options.Priced
	if cfg.Budget != nil {
		r.uplink = newUplink(cfg, r.engine, r.write)
	}
	if err := r.play(source); err != nil {
		return nil, err
	}
	r.summary.Billed = r.pricing.billed
	if r.uplink != nil {
		r.summary.Budget = r.uplink.finish()
	}
	if r.writeErr != nil {
		return nil, fmt.Errorf("cannot write the output: %w", r.writeErr)
	}
	for _, stats := range r.engine.Stats() {
		p := r.byName[stats.Name]
		p.Stats, p.Cost = stats, r.meter.Measure(stats.Name)
		p.BytesAMonth, p.UnthinnedBytesAMonth = r.summary.aMonth(p.sentBytes), r.summary.aMonth(p.unthinnedBytes)
	}
	return r.summary, nil
}

func (r *run) play(source Source) error {
	for r.writeErr == nil {
		record, err := source.Read()
		if errors.Is(err, io.EOF) {
			r.advance(clock.Instant{Steady: clock.Never})
			break
		}
		if err != nil {
			return err
		}
		if !r.topology.HasOutputBroker { // it may be the output of a Weir that publishes to this one's broker
			record.From = message.Broker
		}
		r.summary.note(&record)
		r.latest = record.Incoming
		r.take(clock.At(record.At))
	}
	return nil
}

func (r *run) take(now clock.Instant) {
	r.advance(now)
	if r.uplink != nil {
		r.uplink.advance(now)
		if r.latest.From == message.OutputBroker && r.engine.Hears(r.latest.From, r.latest.Topic) {
			r.uplink.receive(&r.latest)
		}
	}
	if r.Priced != nil {
		r.pricing.advance(now.Steady)
	}
	r.takingLatest = true
	r.chain.Add(now, r.latest)
}

// advance does all that is due by then. Under a budget, the uplink has its turn before each timer.
func (r *run) advance(to clock.Instant) {
	for r.uplink != nil && r.writeErr == nil {
		timer, _ := r.engine.NextDeadline()
		next := clock.Instant{Steady: min(timer, r.uplink.deadline())}
		if next.Steady > to.Steady || next.Steady == clock.Never || r.summary.Lines == 0 {
			break
		}
		// After the capture, a timer that publishes nothing should not add periods.
		if to.Steady != clock.Never || next.Steady < timer || r.engine.Holds() {
			r.uplink.advance(next)
		}
		r.chain.Advance(next)
	}
	r.chain.Advance(to)
}

func (r *run) handle(effects []processor.Effect) {
	for i := range effects {
		effect := &effects[i]
		if effect.Kind == processor.Untaken {
			if !r.takingLatest || !r.untaken.counts(&r.latest) {
				continue
			}
		}
		if !r.CountsOnly {
			r.measure(effect)
		}
		if effect.Kind == processor.UnknownControl {
			r.summary.UnknownControls++
		} else if p := r.byName[effect.Pipeline]; p != nil {
			p.note(effect, &r.latest)
		}
		if r.Priced != nil && effect.Publishes() && !r.byName[effect.Pipeline].isReplay(effect, &r.latest) {
			r.pricing.publish(effect)
		}
		if r.uplink != nil && effect.Publishes() && effect.Destination() == message.OutputBroker {
			r.uplink.publish(effect)
		} else {
			r.write(effect)
		}
	}
	r.takingLatest = false
}

func (r *run) measure(effect *processor.Effect) {
	switch {
	case effect.Kind == processor.Untaken:
		r.summary.untaken.add(r.latest.From, effect.Topic)
	case effect.Publishes():
		r.untaken.notePublication(effect)
	default:
		r.meter.Observe(effect)
	}
}

func (r *run) write(effect *processor.Effect) {
	switch {
	case r.out == nil || r.writeErr != nil:
		return
	case effect.Publishes():
		r.line = r.line[:0].Publication(effect.At.Wall(), &effect.Outgoing)
		if side := effect.Destination(); side != message.Broker {
			r.line = r.line.Text("broker", side.String())
		}
		r.line = r.line.End()
	case r.Explain && (effect.Kind == processor.Blocked || effect.Kind == processor.Failed || effect.Kind == processor.Untaken):
		r.line = explain.Append(r.line[:0], effect)
	default:
		return
	}
	_, r.writeErr = r.out.Write(r.line)
}
