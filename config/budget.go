package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"weir/budget"
	"weir/message"
	"weir/message/form"
	"weir/message/ref"
	"weir/processor"
)

// budgetKeys are those that only output_broker has.
var budgetKeys = []string{"budget", "budget_block", "budget_starts"}

const defaultMaxScale, highestMaxScale = 10, 1000

// budget returns nil without one. It also sets the default keepalive of the output_broker, which cfg must have.
func (s *settings) budget(cfg *Config) *budget.Terms {
	key, block, starts := s.get("output_broker.budget"), s.get("output_broker.budget_block"), s.get("output_broker.budget_starts")
	if !key.Present() {
		for _, other := range []form.Node{block, starts} {
			if other.Present() {
				other.Fail("this has no effect without a budget; add one beside it, such as budget: 50MB/month")
			}
		}
		return nil
	}
	output := cfg.OutputBroker
	terms := &budget.Terms{Plan: form.Parsed(key, budget.Parse), Tariff: budget.Tariff{TLS: output.Address.TLS, WebSocket: output.Address.WebSocket}, MaxScale: 1}
	terms.Zone, terms.Starts, terms.Block = cfg.Zone, form.Parsed(starts, parseDate), block.Size(1<<30)
	if terms.Limit == 0 {
		return nil
	}
	if block.Present() && terms.Unit != budget.Messages {
		block.Fail("this is for a budget in messages, such as 8000 messages/day; remove it")
	}
	if !cfg.State.Enabled {
		key.Fail("a budget must remember what is spent; remove state.enabled: false")
	}
	if status := cfg.Statuses[message.OutputBroker]; status.Topic != "" {
		terms.Will = len(status.Topic) + len(status.Offline)
	}
	if !s.given("output_broker.keepalive") {
		output.KeepAlive = terms.Plan.KeepAlive(terms.Tariff)
	}
	terms.KeepAlive = output.KeepAlive
	if terms.KeepAlive == 0 { // it is wrong already
		return terms
	}
	if err := terms.Check(); err != nil {
		key.Fail("%v", err)
	}
	if text, _ := key.Text(); monthsPattern.MatchString(text) {
		key.Warn("m stands for minutes; write month, or count days with d")
	}
	return terms
}

// monthsPattern finds a period that may well be meant in months.
var monthsPattern = regexp.MustCompile(`/\s*(1|3|6|12)m\s*$`)

func parseDate(text string) (time.Time, error) {
	date, err := time.Parse("2006-1-2", strings.TrimSpace(text))
	if err != nil || date.Year() < 1970 || date.Year() > 2200 {
		return time.Time{}, fmt.Errorf("%q is no date; write the year, month and day on which a period starts, such as 2026-01-17", text)
	}
	return date, nil
}

// readMaxScale leaves zero in a pipeline whose output no budget covers.
func (p *locatedPipeline) readMaxScale(cfg *Config) {
	key := p.keys.Get("max_scale")
	most := form.Parsed(key, func(text string) (float64, error) {
		n, ok := ref.ParseNumber(text)
		if !ok || n.Unit() != "" || n.Float() < 1 || n.Float() > highestMaxScale {
			return 0, errors.New("write a number from 1 to 1000, such as 10")
		}
		return n.Float(), nil
	})
	if cfg.Budget == nil || cfg.Topology().Resolve(p.Direction) != processor.Up {
		if most > 1 {
			key.Warn("this has no effect, since only up pipelines scale, and only under a budget of output_broker")
		}
		return
	}
	p.MaxScale = cmp.Or(most, defaultMaxScale)
	if len(p.Widest()) > 0 {
		cfg.Budget.MaxScale = max(cfg.Budget.MaxScale, p.MaxScale)
	}
}
