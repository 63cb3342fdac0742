package suggest

import (
	"errors"
	"io"
	"time"

	"weir/internal/offline/capture"
	"weir/internal/offline/replay"
)

// survey is what a capture holds.
type survey struct {
	tape tape
	// sources are in order of appearance. Topics with only retained replays have none.
	sources  []*source
	byTopic  map[string]*source
	families []*family
	names    dictionary

	retained    int
	first, last time.Time
}

// eachRecord calls take for all records of from.
func eachRecord(from replay.Source, take func(*capture.Record)) error {
	var record capture.Record
	for {
		var err error
		if record, err = from.Read(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		take(&record)
	}
}

func newSurvey(records replay.Source, progress Progress) (*survey, error) {
	s := &survey{byTopic: map[string]*source{}, names: dictionary{}}
	if err := eachRecord(records, s.add); err != nil {
		return nil, err
	}
	var taken []*source
	for _, source := range s.sources {
		if source.omission == "" {
			taken = append(taken, source)
		}
	}
	s.families = findFamilies(taken)
	if err := s.pass(progress.of("Finding fields"), func(f *family, r *capture.Record) { f.count(&r.Message, s.names) }); err != nil {
		return nil, err
	}
	for _, f := range s.families {
		f.findKey()
	}
	return s, s.pass(progress.of("Measuring noise"), (*family).follow)
}

func (s *survey) add(r *capture.Record) {
	if s.tape.add(r); s.tape.length == 1 {
		s.first = r.At
	}
	if s.last = r.At; r.Retained {
		s.retained++
		return
	}
	from := s.byTopic[r.Topic]
	if from == nil {
		from = newSource(r.Topic)
		s.sources, s.byTopic[r.Topic] = append(s.sources, from), from
	}
	from.add(r, s.names)
}

// pass shows each message to its family, unless that is known to be all events.
func (s *survey) pass(report func(float64), take func(*family, *capture.Record)) error {
	return eachRecord(s.tape.play(report), func(r *capture.Record) {
		if from := s.byTopic[r.Topic]; !r.Retained && from.family != nil && from.family.kind != events {
			take(from.family, r)
		}
	})
}
