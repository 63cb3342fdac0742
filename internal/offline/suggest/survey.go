package suggest

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"weir/internal/offline/capture"
	"weir/internal/offline/replay"
)

// survey is what a capture holds.
type survey struct {
	recording recording
	progress  func(activity string, done float64)
	// sources are in order of appearance.
	sources  []*source
	byTopic  map[string]*source
	families []*family
	names    dictionary
	// prefix is the first level of all output.
	prefix string

	replays, largestPayload int
	first, last             time.Time
}

// eachRecord calls take for all records of from.
func eachRecord(from replay.Source, take func(*capture.Record)) error {
	var record capture.Record
	for {
		var err error
		record, err = from.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		take(&record)
	}
}

func newSurvey(records replay.Source, progress func(string, float64)) (*survey, error) {
	s := &survey{progress: progress, byTopic: map[string]*source{}, names: dictionary{}}
	if err := eachRecord(records, s.add); err != nil {
		return nil, err
	}
	s.recording.seal()
	s.choosePrefix()
	s.families = findFamilies(slices.DeleteFunc(slices.Clone(s.sources), func(each *source) bool { return each.omission != "" || each.messages == 0 }))
	if err := s.pass("Finding fields", func(f *family, r *capture.Record) { f.count(&r.Message, s.names) }); err != nil {
		return nil, err
	}
	for _, f := range s.families {
		f.findKey()
	}
	return s, s.pass("Measuring noise", (*family).follow)
}

func (s *survey) add(r *capture.Record) {
	if s.recording.length == 0 {
		s.first = r.At
	}
	s.recording.add(r)
	s.last, s.largestPayload = r.At, max(s.largestPayload, len(r.Payload))
	from := s.byTopic[r.Topic]
	if from == nil {
		from = newSource(r.Topic)
		s.sources, s.byTopic[r.Topic] = append(s.sources, from), from
	}
	if r.Retained {
		s.replays++
		return
	}
	from.add(r, s.names)
}

// choosePrefix takes a first level that the devices do not use. One under which the capture
// mostly repeats its other topics is the output of a Weir that runs already, and stays that.
func (s *survey) choosePrefix() {
	s.prefix = "thin"
	for n := 2; ; n++ {
		var under []*source
		copies := 0
		for _, each := range s.sources {
			if root, rest, _ := strings.Cut(each.topic, "/"); root == s.prefix {
				under = append(under, each)
				if s.byTopic[rest] != nil {
					copies++
				}
			}
		}
		if 2*copies >= len(under) {
			for _, each := range under {
				each.omission = ownOutput
			}
			return
		}
		s.prefix = fmt.Sprint("thin", n)
	}
}

// play gives the live messages.
func (s *survey) play(activity string) *player {
	return &player{blocks: s.recording.blocks, liveOnly: true, report: func(done float64) {
		if s.progress != nil {
			s.progress(activity, done)
		}
	}}
}

// pass shows each live message to its family, unless that is known to pass whole.
func (s *survey) pass(activity string, take func(*family, *capture.Record)) error {
	return eachRecord(s.play(activity), func(r *capture.Record) {
		if f := s.byTopic[r.Topic].family; f != nil && f.kind != events {
			take(f, r)
		}
	})
}
