package suggest

import (
	"slices"

	"weir/internal/offline/replay"
)

// A pipeline keeps about a tenth if it keeps from little to much.
const little, much = 0.04, 0.15

// aimAtATenth corrects, within narrow bounds, for what no one field's noise shows: a single
// number lets little through, and many numbers together let through much.
func (p *proposal) aimAtATenth(s setting) error {
	shares, err := p.shares(s)
	if err != nil {
		return err
	}
	for _, change := range []struct{ tighter, wider float64 }{{0.75, 1.4}, {1, 1.4}} {
		before := make([]float64, len(shares))
		for i, each := range p.pipelines {
			switch before[i] = each.ease; {
			case shares[i] > 0 && shares[i] < little && !s.lines && len(each.numbers) > 0:
				each.ease *= change.tighter
			case shares[i] > much && len(each.numbers) > 0:
				each.ease *= change.wider
			}
		}
		if slices.EqualFunc(p.pipelines, before, func(each *pipeline, ease float64) bool { return each.ease == ease }) {
			break
		}
		tried, err := p.shares(s)
		if err != nil {
			return err
		}
		for i, each := range p.pipelines {
			if isGain(shares[i], tried[i]) {
				shares[i] = tried[i]
			} else {
				each.ease = before[i]
			}
		}
	}
	return nil
}

// isGain refuses wider tolerances that save little, as where states make the traffic.
func isGain(before, after float64) bool {
	const tenth, worthwhile = 0.1, 0.8
	if before < little {
		return after <= tenth
	}
	return after <= worthwhile*before
}

// shares returns what each pipeline keeps, early in the capture.
func (p *proposal) shares(s setting) ([]float64, error) {
	const enough = 200_000
	replayed, err := p.replay(p.tape.head(enough), s, "Trying tolerances", replay.Options{CountsOnly: true})
	if err != nil {
		return nil, err
	}
	shares := make([]float64, len(replayed.Pipelines))
	for i := range shares {
		shares[i] = ratio(int(replayed.Pipelines[i].Out()), int(replayed.Pipelines[i].Received))
	}
	return shares, nil
}
