package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"weir/internal/offline/replay"
	"weir/message/form"
	"weir/message/topic"
)

// maxRows is how many of a pipeline's filters have a row each.
const maxRows = 20

// row is a family of topics, as the overview shows it.
type row struct {
	filters                 []string
	pipeline                string
	topics, messages, bytes int
}

// overview returns the families of topics, noisiest first, and what becomes of them.
func (p *proposal) overview(s setting, replayed *replay.Summary) string {
	var rows []row
	for _, each := range p.pipelines {
		rows = append(rows, each.rows()...)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.messages, a.messages) })
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "family\ttopics\tmessages\tshare\tbytes\tpipeline")
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\t%s\t%s\n", abridge(r.filters, 1), r.topics, r.messages,
			percent(ratio(r.messages, p.tape.length-p.retained)), replay.Size(float64(r.bytes)), r.pipeline)
	}
	_ = table.Flush() // a Builder cannot fail
	notes := append(p.omissions(), total(replayed))
	if s.lines {
		notes = append(notes, p.linesNote(s))
	}
	return out.String() + "\n" + strings.Join(notes, "\n") + "\n"
}

func (p *pipeline) rows() []row {
	rows := []row{{filters: p.from, pipeline: p.name}}
	if len(p.families) > 1 && len(p.from) <= maxRows {
		rows = nil
		for filter := range slices.Chunk(p.from, 1) {
			rows = append(rows, row{filters: filter, pipeline: p.name})
		}
	}
	for _, f := range p.families {
		for _, s := range f.sources {
			r := &rows[0]
			if len(rows) > 1 {
				r = &rows[slices.IndexFunc(p.from, func(filter string) bool { return topic.Match(filter, s.topic) })]
			}
			r.topics, r.messages, r.bytes = r.topics+1, r.messages+s.messages, r.bytes+s.bytes
		}
	}
	return slices.DeleteFunc(rows, func(r row) bool { return r.topics == 0 })
}

func (p *proposal) linesNote(s setting) string {
	if !slices.ContainsFunc(p.pipelines, func(each *pipeline) bool { return each.step(s).kind != "deadband" }) {
		return "--lines has proposed no trend or track: they need payloads with a time, and the same numbers each time."
	}
	return fmt.Sprintf("Under trend and track, kept messages leave late, by up to max_wait: at least %d usual intervals between readings.", usualWait)
}

// omissions returns a sentence for each kind of message that no pipeline takes.
func (s *survey) omissions() (sentences []string) {
	for _, why := range omissions {
		var topics []string
		messages := 0
		for _, each := range s.sources {
			if each.omission == why {
				topics, messages = append(topics, each.topic), messages+each.messages
			}
		}
		if messages > 0 {
			sentences = append(sentences, fmt.Sprintf("Left out: %s (%s, on %s).", why, counted(messages), abridge(topics, 2)))
		}
	}
	if s.retained > 0 {
		sentences = append(sentences, fmt.Sprintf("Left out: retained replays, which are no traffic (%s).", counted(s.retained)))
	}
	return sentences
}

func (s *survey) extent() string {
	return fmt.Sprintf("%s in %s", counted(s.tape.length), roughly(s.last.Sub(s.first)))
}

func total(replayed *replay.Summary) string {
	o := outcomeOf(replayed)
	sentence := "In a replay, this configuration kept " + kept(o.out, o.in)
	if o.bytesAMonth > 0 {
		sentence += ", or " + replay.Size(o.bytesAMonth) + " a month"
	}
	return sentence + "."
}

func kept(out, in int) string {
	return fmt.Sprintf("%s (%d of %s)", percent(ratio(out, in)), out, counted(in))
}

func counted(messages int) string {
	if messages == 1 {
		return "1 message"
	}
	return fmt.Sprint(messages, " messages")
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func roughly(d time.Duration) string {
	for _, unit := range []time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond} {
		if d >= 4*unit {
			return form.FormatDuration(d.Round(unit))
		}
	}
	return form.FormatDuration(d)
}

// abridge names the first few topics.
func abridge(topics []string, few int) string {
	var names []string
	for _, name := range topics[:min(few, len(topics))] {
		names = append(names, replay.Label(name))
	}
	if len(topics) > few {
		names = append(names, fmt.Sprint(len(topics)-few, " more"))
	}
	return form.JoinWords(names, "and")
}
