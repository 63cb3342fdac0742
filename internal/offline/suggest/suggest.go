// Package suggest proposes a configuration for a capture.
//
// It sorts the topics into families (families.go), finds in each the key (key.go) and
// what each field is (roles.go), and gives the numbers tolerances from their noise
// (tolerance.go). Names count as evidence (words.go), and so does how values move.
//
// A capture shows only part of what devices send, so a suggestion names what may be
// discarded, and everything else passes. Every figure that it states comes from a replay
// of the very text that it proposes.
package suggest

import (
	"errors"
	"fmt"
	"strings"

	"weir/config"
	"weir/internal/offline/replay"
)

// Options say what kind of configuration is wanted.
type Options struct {
	// Lines asks for trend and track, where payloads carry a time.
	Lines  bool
	Target Target
	// Progress, unless nil, is told what share of an activity is done.
	Progress func(activity string, done float64)
}

// Suggestion is a configuration, and an overview of the capture for a terminal.
type Suggestion struct{ Configuration, Overview string }

// proposal is pipelines whose tolerances are still to be set.
type proposal struct {
	*survey
	// pipelines are those that thin. The fallback that follows them is not listed.
	pipelines []*pipeline
	target    Target
}

// Run reads the whole capture, and keeps it in memory.
func Run(records replay.Source, options Options) (*Suggestion, error) {
	surveyed, err := newSurvey(records, options.Progress)
	switch {
	case err != nil:
		return nil, err
	case surveyed.recording.length == 0:
		return nil, errors.New("the capture holds no message")
	case len(surveyed.families) == 0:
		return nil, errors.New("the capture holds nothing to thin. " + strings.Join(surveyed.remarks(), " "))
	}
	p := &proposal{surveyed, planPipelines(surveyed), options.Target}
	s := setting{lines: options.Lines, factor: 1}
	if options.Target == (Target{}) {
		err = p.aimAtATenth(s)
	} else {
		s, err = p.meet(s)
	}
	if err != nil {
		return nil, err
	}
	whole := p.play("Measuring errors")
	whole.liveOnly = false
	replayed, err := p.replay(s, whole, replay.Options{})
	if err != nil {
		return nil, err
	}
	overview := p.overview(s, replayed)
	if failure := replayed.Failure(); failure != nil {
		overview += fmt.Sprintf("warning: %v; weir replay says more\n", failure)
	}
	configuration, err := p.configuration(s, replayed)
	return &Suggestion{configuration, overview}, err
}

func (p *proposal) replay(s setting, records replay.Source, options replay.Options) (*replay.Summary, error) {
	configuration, err := p.configuration(s, nil)
	if err != nil {
		return nil, err
	}
	cfg, err := config.Parse("suggestion", []byte(configuration))
	if err != nil {
		// Without its type, which would have it printed as the user's own file.
		return nil, errors.New("no valid configuration was found; try a capture of fewer topics: " + err.Error())
	}
	options.Priced = p.target.Budget
	return replay.Run(cfg, records, nil, options)
}
