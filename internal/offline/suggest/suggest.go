// Package suggest proposes a configuration for a capture.
//
// It sorts the topics into families (families.go), finds in each the key (key.go) and
// what each field is (rule.go), and gives the numbers tolerances from their noise
// (tolerance.go). Names count as evidence (words.go), and so does how values move. Where
// neither tells, a field is compared exactly, or each message passes. Every figure that
// it states comes from a replay of the very text that it proposes.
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
	Lines    bool
	Target   Target
	Progress Progress
}

// Progress is told what share of an activity is done. It may be nil.
type Progress func(activity string, done float64)

func (p Progress) of(activity string) func(float64) {
	return func(done float64) {
		if p != nil {
			p(activity, done)
		}
	}
}

// Suggestion is a configuration, and an overview of the capture for a terminal.
type Suggestion struct{ Configuration, Overview string }

// proposal is pipelines whose tolerances are still to be set.
type proposal struct {
	*survey
	pipelines []*pipeline
	// prefix is the first level of all output.
	prefix   string
	progress Progress
}

// Run reads the whole capture, and keeps it in memory, compressed.
func Run(records replay.Source, options Options) (*Suggestion, error) {
	surveyed, err := newSurvey(records, options.Progress)
	switch {
	case err != nil:
		return nil, err
	case surveyed.tape.length == 0:
		return nil, errors.New("the capture holds no message")
	case len(surveyed.families) == 0:
		return nil, errors.New("the capture holds nothing to thin. " + strings.Join(surveyed.omissions(), " "))
	}
	hasTarget := options.Target != Target{}
	p := &proposal{survey: surveyed, prefix: outputPrefix(surveyed.sources), progress: options.Progress}
	p.pipelines = planPipelines(surveyed, p.prefix, hasTarget)
	s := setting{lines: options.Lines, factor: 1, wait: usualWait}
	if hasTarget {
		s, err = p.meet(options.Target, s)
	} else {
		err = p.aimAtATenth(s)
	}
	if err != nil {
		return nil, err
	}
	replayed, err := p.replay(&p.tape, s, "Measuring errors", replay.Options{})
	if err != nil {
		return nil, err
	}
	overview := p.overview(s, replayed)
	if failure := replayed.Failure(); failure != nil {
		overview += fmt.Sprintf("warning: %v; weir replay says more\n", failure)
	}
	return &Suggestion{p.configuration(s, replayed), overview}, nil
}

func (p *proposal) replay(t *tape, s setting, activity string, options replay.Options) (*replay.Summary, error) {
	cfg, err := config.Parse("suggestion", []byte(p.configuration(s, nil)))
	if err != nil {
		// Without its type, which would have it printed as the user's own file.
		return nil, errors.New("no valid configuration was found; try a capture of fewer topics: " + err.Error())
	}
	return replay.Run(cfg, t.play(p.progress.of(activity)), nil, options)
}
