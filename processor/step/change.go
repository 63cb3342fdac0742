package step

import (
	"fmt"
	"math"
	"math/big"

	"weir/message/ref"
)

// change is the least that counts for a deadband, for the numbers within Field or else for all.
type change struct {
	Field   *ref.Reference `json:"field,omitempty"`
	Amount  ref.Number     `json:"amount"`
	Percent bool           `json:"percent,omitempty"`
}

func parseChange(text string) (change, error) {
	n, ok := ref.ParseNumber(text)
	if !ok || n.Float() < 0 || (n.Unit() != "" && n.Unit() != "%") {
		return change{}, fmt.Errorf("%q is not accepted; write a number from 0 up, such as 0.5, a share, such as 2%%, "+
			"or one for each field, as in {power: 10%%, temperature: 0.2}", text)
	}
	return change{Amount: n.Detach().Number(), Percent: n.Unit() == "%"}, nil
}

// widestPercent is as far as a scale widens a percentage.
const widestPercent = 50

// under returns the change as text, under a scale.
func (c *change) under(scale float64) string {
	text := c.Amount.String()
	if scale > 1 {
		text = formatScaled(c.amount(scale))
	}
	if c.Percent {
		text += "%"
	}
	return text
}

func (c *change) amount(scale float64) float64 {
	if c.Percent {
		return min(c.Amount.Float()*scale, max(c.Amount.Float(), widestPercent))
	}
	return c.Amount.Float() * scale
}

func isSwitch(before, after ref.Number) bool {
	return (before.Float() == 0 && after.Float() == 1) || (before.Float() == 1 && after.Float() == 0)
}

// counts compares as decimals. Floats settle all but the close calls.
func (c *change) counts(before, after ref.Number, scale float64) bool {
	if before.Compare(after) == 0 {
		return false
	}
	if isSwitch(before, after) {
		scale = 1
	}
	threshold := c.amount(scale)
	if c.Percent {
		threshold *= math.Abs(before.Float()) / 100
	}
	excess := math.Abs(after.Float()-before.Float()) - threshold
	if doubt := 1e-12*(math.Abs(before.Float())+math.Abs(after.Float())+threshold) + 1e-300; math.Abs(excess) > doubt {
		return excess > 0
	}
	exactThreshold := c.Amount.Exact()
	if scale > 1 {
		widened, _ := ref.ParseNumber(formatScaled(c.amount(scale))) // one that overflows gives zero, and so passes
		exactThreshold = widened.Exact()
	}
	if c.Percent {
		exactThreshold.Mul(exactThreshold, before.Exact()).Abs(exactThreshold).Quo(exactThreshold, big.NewRat(100, 1))
	}
	difference := new(big.Rat).Sub(after.Exact(), before.Exact())
	return difference.Abs(difference).Cmp(exactThreshold) >= 0
}
