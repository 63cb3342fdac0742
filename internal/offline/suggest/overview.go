package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"weir/internal/offline/replay"
	"weir/message/form"
)

// maxRows is how many families the overview shows.
const maxRows = 30

// overview returns the families of topics, noisiest first, and what becomes of them.
func (p *proposal) overview(s setting, replayed *replay.Summary) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "family\ttopics\tmessages\tshare\tbytes\tpipeline\tbusiest device")
	for _, f := range p.families[:min(len(p.families), maxRows)] {
		pipeline, bytes := restName, 0
		if f.pipeline != nil {
			pipeline = f.pipeline.name
		}
		for _, each := range f.sources {
			bytes += each.bytes
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\t%s\t%s\t%s\n", f.label(), len(f.sources), f.messages,
			percent(ratio(f.messages, p.recording.length-p.replays)), form.FormatSize(float64(bytes)), pipeline, cmp.Or(busiestDevice([]*family{f}), "-"))
	}
	_ = table.Flush() // a Builder cannot fail
	if len(p.families) > maxRows {
		fmt.Fprintf(&out, "and %d quieter families\n", len(p.families)-maxRows)
	}
	notes := append(p.remarks(), p.total(replayed))
	if s.lines {
		notes = append(notes, p.linesNote(s))
	}
	return out.String() + "\n" + strings.Join(notes, "\n") + "\n"
}

// busiestDevice names a topic with any key, and its share of the families' messages. It returns "" if there is only one.
func busiestDevice(families []*family) string {
	devices, all := map[string]int{}, 0
	for _, f := range families {
		all += f.messages
		if len(f.key) > 0 {
			for name, g := range f.groups {
				devices[name] = g.messages
			}
			continue
		}
		for _, s := range f.sources {
			devices[s.topic] = s.messages
		}
	}
	if len(devices) < 2 {
		return ""
	}
	busiest := slices.MaxFunc(slices.Sorted(maps.Keys(devices)), func(a, b string) int { return devices[a] - devices[b] })
	return fmt.Sprintf("%s (%s)", replay.Label(strings.Join(strings.Split(busiest, keySeparator), " ")), percent(ratio(devices[busiest], all)))
}

func (p *proposal) linesNote(s setting) string {
	if !slices.ContainsFunc(p.pipelines, func(each *pipeline) bool { return each.step(s).kind != "deadband" }) {
		return "--lines has proposed no trend or track: they need payloads with a time, and the same numbers each time."
	}
	return fmt.Sprintf("Under trend and track, kept messages leave late, by up to max_wait: at least %d usual intervals between readings.", usualWait)
}

// remarks returns a sentence for each kind of message that is no traffic to thin.
func (s *survey) remarks() (sentences []string) {
	for _, why := range []string{systemTopics, commandTopics, ownOutput} {
		var topics []string
		for _, each := range s.sources {
			if each.omission == why {
				topics = append(topics, each.topic)
			}
		}
		if len(topics) > 0 {
			sentences = append(sentences, fmt.Sprintf("Left out: %s (%s).", why, someOf(topics)))
		}
	}
	if s.replays > 0 {
		sentences = append(sentences, fmt.Sprintf("Retained replays pass once, at the first start, and the total leaves them out (%s).", counted(s.replays)))
	}
	return sentences
}

func (p *proposal) total(replayed *replay.Summary) string {
	o := p.target.outcomeOf(replayed)
	sentence := "In a replay, this configuration kept " + kept(o.out, o.in)
	if o.billed > 0 {
		sentence += ", which would be billed as " + p.target.describeBilled(o.billed)
	} else if o.bytesAMonth > 0 {
		sentence += ", or " + form.FormatSize(o.bytesAMonth) + " a month"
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

// someOf makes the first few names from a capture fit for a sentence.
func someOf(names []string) string {
	labels := make([]string, len(names))
	for i, name := range names {
		labels[i] = replay.Label(name)
	}
	return form.JoinSome(labels, "and")
}

func (f *family) label() string {
	filters := f.filters()
	if len(filters) > 1 {
		return fmt.Sprintf("%s and %d more", replay.Label(filters[0]), len(filters)-1)
	}
	return replay.Label(filters[0])
}
