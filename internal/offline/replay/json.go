package replay

import (
	"encoding/json"
	"io"
	"strconv"
	"time"

	"weir/budget"
	"weir/internal/offline/cost"
	"weir/processor"
)

// The form of --summary. Users' scripts read it, so names are only ever added.
type (
	summaryJSON struct {
		Messages      int            `json:"messages"`
		First         time.Time      `json:"first,omitzero"`
		Last          time.Time      `json:"last,omitzero"`
		Pipelines     []pipelineJSON `json:"pipelines"`
		Untaken       int            `json:"untaken"`
		UntakenTopics []topicCount   `json:"untaken_topics"`
		Notices       []string       `json:"notices"`
		Notes         []string       `json:"notes"`
		Budget        []periodJSON   `json:"budget,omitempty"`
	}
	periodJSON struct {
		Start    time.Time `json:"start"`
		Limit    int64     `json:"limit"`
		Spent    int64     `json:"spent"`
		MaxScale float64   `json:"max_scale"`
		Stopped  bool      `json:"stopped"`
	}
	pipelineJSON struct {
		Name                 string               `json:"name"`
		Direction            processor.Direction  `json:"direction"`
		In                   uint64               `json:"in"`
		Out                  uint64               `json:"out"`
		Blocked              uint64               `json:"blocked"`
		Errors               uint64               `json:"errors"`
		Held                 int                  `json:"held"`
		LongestGap           float64              `json:"longest_gap_seconds"`
		WorstDelay           float64              `json:"worst_delay_seconds"`
		BytesAMonth          int64                `json:"bytes_a_month"`
		UnthinnedBytesAMonth int64                `json:"unthinned_bytes_a_month"`
		Fields               map[string]fieldJSON `json:"fields"`
		Route                *fieldJSON           `json:"route_metres,omitempty"`
	}
	fieldJSON struct {
		Readings int        `json:"readings"`
		Kept     int        `json:"kept"`
		Held     *errorJSON `json:"held"`
		Lines    *errorJSON `json:"lines"`
	}
	errorJSON struct {
		Max float64 `json:"max"`
		RMS float64 `json:"rms"`
	}
)

// WriteJSON writes the summary for programs to read.
func (s *Summary) WriteJSON(out io.Writer) error {
	document := summaryJSON{
		Messages: s.Lines, First: s.First.UTC(), Last: s.Last.UTC(), Untaken: s.untaken.total, UntakenTopics: s.untaken.busiest(),
		Notices: append([]string{}, s.Notices()...), Notes: append([]string{}, s.Notes()...),
	}
	for i := range s.Pipelines {
		document.Pipelines = append(document.Pipelines, newPipelineJSON(&s.Pipelines[i]))
	}
	for i := 0; s.Budget != nil && i < len(s.Budget.Periods); i++ {
		p := &s.Budget.Periods[i]
		document.Budget = append(document.Budget, periodJSON{p.Start.UTC(), p.Limit, p.Spent, p.Highest, p.State != budget.Flowing})
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

func newPipelineJSON(p *Pipeline) pipelineJSON {
	pipeline := pipelineJSON{
		Name: p.Name, Direction: p.Direction, In: p.Received, Out: p.Out(), Blocked: p.Blocked, Errors: p.ErrorCount(), Held: p.Held,
		LongestGap: p.Cost.LongestGap.Seconds(), WorstDelay: p.Cost.WorstDelay.Seconds(),
		BytesAMonth: int64(p.BytesAMonth), UnthinnedBytesAMonth: int64(p.UnthinnedBytesAMonth), Fields: map[string]fieldJSON{},
	}
	for _, field := range p.Cost.Fields {
		figures := fieldJSON{Readings: field.Readings, Kept: field.Kept}
		if field.Compared > 0 {
			figures.Held, figures.Lines = newErrorJSON(field.Held), newErrorJSON(field.Lines)
		}
		if field.Route {
			pipeline.Route = &figures
		} else {
			pipeline.Fields[field.Name] = figures
		}
	}
	return pipeline
}

func newErrorJSON(e cost.Error) *errorJSON { return &errorJSON{Rounded(e.Max, 12), Rounded(e.RMS, 12)} }

// Rounded keeps so many significant digits. It sheds the noise of binary arithmetic,
// which would put 21.8 − 21.3 above a bound of 0.5.
func Rounded(value float64, digits int) float64 {
	if rounded, err := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64); err == nil {
		return rounded
	}
	return value // rounding up would overflow
}
