package report

import (
	_ "embed"
	"html/template"
	"io"
	"time"

	"weir/config"
	"weir/internal/offline/replay"
	"weir/internal/theme"
)

// These keep a page small, however many groups and pipelines there are.
const (
	chartsPerPipeline = 6
	maxCharts         = 24
)

//go:embed page.html
var pageTemplate string

type page struct {
	Theme       template.CSS
	Field       string
	Summary     *replay.Summary
	First, Last string
	Sections    []section
	Forgotten   bool
}

type section struct {
	Name        string
	Description []string
	Charts      []chart
	// Groups counts those with a number to draw, charted or not.
	Groups int
}

// Write writes the page for a replay of cfg that the plotter has observed.
func (p *Plotter) Write(out io.Writer, cfg *config.Config, summary *replay.Summary) error {
	layout, err := template.New("report").Parse(pageTemplate)
	if err != nil {
		return err
	}
	return layout.Execute(out, page{
		Theme: template.CSS(theme.CSS), Field: p.field.String(), Summary: summary, Forgotten: p.forgotten,
		First: summary.First.UTC().Format(time.DateTime), Last: summary.Last.UTC().Format(time.DateTime),
		Sections: p.sections(cfg, summary.First),
	})
}

// sections gives every pipeline its busiest group before any gets its second.
func (p *Plotter) sections(cfg *config.Config, start time.Time) []section {
	ranked := map[string][]*group{}
	for _, g := range p.ranked() {
		ranked[g.pipeline] = append(ranked[g.pipeline], g)
	}
	sections := make([]section, len(cfg.Pipelines))
	for i := range cfg.Pipelines {
		spec := &cfg.Pipelines[i]
		sections[i] = section{Name: spec.Name, Description: spec.Describe(start), Groups: len(ranked[spec.Name])}
	}
	charts := 0
	for rank := range chartsPerPipeline {
		for i := range sections {
			if s := &sections[i]; rank < s.Groups && charts < maxCharts {
				s.Charts = append(s.Charts, newChart(ranked[s.Name][rank]))
				charts++
			}
		}
	}
	return sections
}
