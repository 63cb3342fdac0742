package suggest

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"weir/budget"
	"weir/internal/offline/replay"
)

const (
	// Tolerances are scaled from tightest to widest, which is beyond any reading.
	tightest, widest = 1e-4, 1e12
	// The search ends once it has used closeEnough of the target, or after maxTrials. Once
	// it has replayed patience messages, it is content with goodEnough.
	closeEnough, goodEnough = 0.995, 0.9
	maxTrials               = 40
	patience                = 2_000_000
	// What is kept falls with about this power of the tolerances.
	usualPower = 1.5
)

// Target is the most that a configuration may let through. The zero Target sets no limit.
type Target struct {
	// Share is of the live messages that the pipelines take, from 0 to 1.
	Share float64
	// Budget is nil for none, and Written is that as a configuration has it.
	Budget  *budget.Terms
	Written string
}

var yearPattern = regexp.MustCompile(`(?i)/\s*year\s*$`)

// NewBudget returns the target for a plan, on a link with TLS.
func NewBudget(text string) (Target, error) {
	written := yearPattern.ReplaceAllString(text, "/365d") // a configuration has no years
	plan, err := budget.Parse(written)
	if err != nil {
		return Target{}, err
	}
	terms := &budget.Terms{Plan: plan, Tariff: budget.Tariff{TLS: true}}
	terms.KeepAlive = plan.KeepAlive(terms.Tariff)
	return Target{Budget: terms, Written: strings.Join(strings.Fields(written), " ")}, terms.Check()
}

// billed returns what a replay's output would be billed in one period.
func (t Target) billed(replayed *replay.Summary) float64 {
	return float64(replayed.Billed) * t.Budget.Usual().Seconds() / replayed.Last.Sub(replayed.First).Seconds()
}

// describeBilled says that in words.
func (t Target) describeBilled(billed float64) string {
	return t.Budget.Unit.Format(int64(math.Ceil(billed))) + " " + t.Budget.Calendar.String()
}

// outcome sums up a replay, but for the retained messages that the broker replayed, which come only once.
type outcome struct {
	in, out     int
	bytesAMonth float64
	// billed is zero without a budget.
	billed float64
}

func (t Target) outcomeOf(replayed *replay.Summary) (o outcome) {
	if t.Budget != nil && replayed.Last.After(replayed.First) {
		o.billed = t.billed(replayed)
	}
	for i := range replayed.Pipelines {
		p := &replayed.Pipelines[i]
		o.in, o.out, o.bytesAMonth = o.in+int(p.Received)-p.ReplaysIn, o.out+int(p.Out())-p.ReplaysOut, o.bytesAMonth+p.BytesAMonth
	}
	return o
}

// used returns what part of the target an outcome takes up. Up to 1 meets it.
func (t Target) used(o outcome) float64 {
	if t.Share > 0 {
		return ratio(o.out, o.in) / t.Share
	}
	return o.billed / (budget.Unscaled * float64(t.Budget.Limit))
}

func (t Target) unreachable(floor outcome) error {
	const cause = "the states alone exceed it: their changes, the stops, what is not thinned and each device's first message are"
	if t.Share > 0 {
		return fmt.Errorf("cannot keep only %.4g%%, since %s %s", 100*t.Share, cause, kept(floor.out, floor.in))
	}
	return fmt.Errorf("cannot meet a budget of %s, since %s %s, with what the link itself costs", t.Budget.Plan, cause, t.describeBilled(floor.billed))
}

// meet returns the setting with the tightest tolerances that a replay has shown to meet the target.
func (p *proposal) meet(s setting) (setting, error) {
	target := p.target
	if target.Budget != nil && !p.last.After(p.first) {
		return s, errors.New("the capture spans no time, so it has no rate to hold against a budget")
	}
	s.searched = true
	trials := 0
	try := func(factor float64) (outcome, error) {
		trials++
		s.factor = factor
		replayed, err := p.replay(s, p.play(fmt.Sprint("Trying setting ", trials)), replay.Options{CountsOnly: true})
		if err != nil {
			return outcome{}, err
		}
		return target.outcomeOf(replayed), nil
	}
	floor, err := try(widest)
	if err != nil {
		return s, err
	}
	if target.used(floor) > 1 {
		return s, target.unreachable(floor)
	}
	b := bracket{floor: target.used(floor), meets: trial{widest, target.used(floor)}}
	for factor := 1.0; trials < maxTrials; factor = b.next() {
		o, err := try(factor)
		if err != nil {
			return s, err
		}
		b.add(trial{factor, target.used(o)})
		if b.isSettled(trials*p.recording.length >= patience) {
			break
		}
	}
	s.factor = b.meets.factor
	return s, nil
}

// aimAtATenth corrects, within narrow bounds, for what no one number's noise shows: a single number lets
// little through, and many together let through much, as does one that moves fast.
func (p *proposal) aimAtATenth(s setting) error {
	const little, tenth, much, minFactor, maxFactor, worthwhile = 0.04, 0.1, 0.15, 0.75, 2, 0.8
	before, err := p.earlyShares(s)
	for i, share := range before {
		if share > much || (share < little && !s.lines) {
			p.pipelines[i].factor = min(max(math.Pow(share/tenth, 1/usualPower), minFactor), maxFactor)
		}
	}
	if err != nil || !slices.ContainsFunc(before, func(share float64) bool { return share > much }) {
		return err
	}
	after, err := p.earlyShares(s)
	for i, share := range after {
		// Where states make the traffic, wider tolerances would only add error.
		if before[i] > much && share > worthwhile*before[i] {
			p.pipelines[i].factor = 1
		}
	}
	return err
}

// earlyShares returns what each pipeline keeps of the capture's first 25 MB or so.
func (p *proposal) earlyShares(s setting) (shares []float64, err error) {
	const enoughBlocks = 400
	early := p.play("Trying tolerances")
	early.blocks = early.blocks[:min(len(early.blocks), enoughBlocks)]
	replayed, err := p.replay(s, early, replay.Options{CountsOnly: true})
	if err != nil {
		return nil, err
	}
	for i := range p.pipelines {
		shares = append(shares, ratio(int(replayed.Pipelines[i].Out()), int(replayed.Pipelines[i].Received)))
	}
	return shares, nil
}

// trial is a factor for all tolerances, and the part of the target that it used.
type trial struct{ factor, used float64 }

// bracket closes in on the tightest factor that meets a target. What is kept does not
// fall steadily as tolerances widen, so only a factor that was tried is ever an answer.
type bracket struct {
	// floor is what is used whatever the factor.
	floor float64
	// meets is the tightest trial that meets the target, and exceeds the widest below it that does not.
	meets, exceeds trial
	trials         int
}

func (b *bracket) add(t trial) {
	b.trials++
	if t.used <= 1 {
		b.meets = t
	} else {
		b.exceeds = t
	}
}

func (b *bracket) isSettled(hurry bool) bool {
	const finestRatio = 1.001 // tolerances have three digits
	enough := closeEnough
	if hurry {
		enough = goodEnough
	}
	return (b.meets.used >= enough && b.meets.factor < widest) || b.meets.factor <= max(tightest, b.exceeds.factor*finestRatio)
}

// next supposes that what is used above the floor falls as a power of the factor.
func (b *bracket) next() float64 {
	const aim, margin = 0.98, 0.2
	// excess is the logarithm of how far a trial is off the aim.
	excess := func(t trial) float64 { return math.Log(max(t.used-b.floor, 1e-3) / (aim * max(1-b.floor, 1e-3))) }
	// Until the answer is enclosed, steps grow, since what is kept may not move for a while.
	leastStep := 0.05 * math.Pow(2, float64(b.trials))
	switch {
	case b.exceeds.factor == 0:
		return max(tightest, b.meets.factor*math.Exp(min(excess(b.meets)/usualPower, -leastStep)))
	case b.meets.factor == widest:
		return min(widest/2, b.exceeds.factor*math.Exp(max(excess(b.exceeds)/usualPower, leastStep)))
	}
	way := 0.5
	if fall := excess(b.exceeds) - excess(b.meets); fall > 0 {
		way = min(max(excess(b.exceeds)/fall, margin), 1-margin)
	}
	return b.exceeds.factor * math.Pow(b.meets.factor/b.exceeds.factor, way)
}
