package suggest

import (
	"fmt"
	"slices"
	"strings"

	"weir/internal/offline/cost"
	"weir/internal/offline/replay"
	"weir/message/form"
)

// configuration writes the pipelines. With the summary of their replay, it adds comments.
func (p *proposal) configuration(s setting, replayed *replay.Summary) string {
	var d document
	if replayed != nil {
		d.comment("", fmt.Sprintf("Suggested for a capture of %s.", p.extent()))
		d.comment("", total(replayed))
		d.comment("", "Thinning suits a topic where a newer message makes an older one needless: check that for each pipeline.")
		for _, omission := range p.omissions() {
			d.comment("", omission)
		}
		d.WriteString("\n# broker: {url: \"tcp://localhost:1883\"}\n")
	}
	d.WriteString("pipelines:\n")
	for i, each := range p.pipelines {
		st := each.step(s)
		if replayed != nil {
			for _, comment := range each.comments(s, &st, &replayed.Pipelines[i]) {
				d.comment("  ", comment)
			}
		}
		each.write(&d, &st, p.prefix)
		d.WriteString("\n")
	}
	return strings.TrimSuffix(d.String(), "\n")
}

func (p *pipeline) write(d *document, st *step, prefix string) {
	const indent = "    "
	d.entry("  - ", entry{"name", text(p.name)})
	d.entry(indent, entry{"from", list(p.from)})
	if len(p.except) > 0 {
		d.entry(indent, entry{"except", list(p.except)})
	}
	if len(p.key) > 0 {
		d.entry(indent, entry{"group_by", p.groupBy()})
	}
	if p.time != nil && (len(st.bounded) > 0 || st.kind == "track") {
		d.entry(indent, entry{"time", text(p.time.text)})
	}
	if urgent := p.urgent(st); len(urgent) > 0 {
		d.block(indent, "urgent", urgent)
	}
	if !p.passAll {
		d.WriteString(indent + "steps:\n")
		d.block(indent+"  - ", st.kind, st.keys)
	}
	d.entry(indent, entry{"to", text(prefix + "/{topic}")})
}

func (p *pipeline) groupBy() value {
	items := []value{word("topic")}
	for _, key := range p.key {
		if key.optional {
			items = append(items, mapping([]entry{{"field", text(key.reference)}, {"optional", word("true")}}))
		} else {
			items = append(items, text(key.reference))
		}
	}
	return enclose("[", items, "]")
}

func (p *pipeline) urgent(st *step) (keys []entry) {
	if len(p.events) > 0 {
		keys = append(keys, entry{"when", text(strings.Join(p.events, " || "))})
	}
	if len(st.crosses) > 0 {
		keys = append(keys, entry{"crosses", list(st.crosses)})
	}
	if len(st.changed) > 0 {
		keys = append(keys, entry{"changed", list(st.changed)})
	}
	return keys
}

func (p *pipeline) comments(s setting, st *step, replayed *replay.Pipeline) []string {
	comments := []string{fmt.Sprintf("Kept %s.", kept(int(replayed.Out()), int(replayed.Received)))}
	add := func(format string, names []string) {
		if len(names) > 0 {
			comments = append(comments, fmt.Sprintf(format, form.JoinWords(names, "and")))
		}
	}
	switch {
	case p.passAll:
		comments[0] += " Each may be an event, so even a repeat passes, and the worst error is 0."
	case st.kind != "deadband":
		add("Worst errors, for a consumer that draws lines by the time in the payload: %s.", worstErrors(st, replayed))
		comments = append(comments, fmt.Sprintf("Kept messages leave late, by up to max_wait, which is at least %d usual intervals of %s.",
			usualWait, roughly(p.interval)))
	case len(st.bounded) == 0:
		comments[0] += " Every change passes, so the worst error is 0."
	default:
		add("Worst errors, for a consumer that holds the last value: %s.", worstErrors(st, replayed))
		if s.lines && p.time == nil {
			comments = append(comments, "These payloads carry no time, which lines need.")
		}
	}
	add("Mostly noise, so the tolerance is wide: %s.", labels(st.bounded, func(t tolerance) bool { return t.mostlyNoise }))
	add("Only the route is bounded, and not %s.", labels(st.unbounded, func(tolerance) bool { return true }))
	if slices.ContainsFunc(st.keys, func(e entry) bool { return e.key == "field" }) {
		comments = append(comments, "Fields come and go here, so they are listed. Add any that the capture did not show.")
	}
	return comments
}

func worstErrors(st *step, replayed *replay.Pipeline) (errors []string) {
	for _, f := range replayed.Cost.Fields {
		worst := f.Lines
		if st.kind == "deadband" {
			worst = f.Held
		}
		if f.Route {
			errors = append(errors, replay.Amount(worst.Max)+" m")
		} else if st.bounds(f) {
			errors = append(errors, replay.Label(f.Name)+" "+replay.Amount(worst.Max))
		}
	}
	return errors
}

func (st *step) bounds(f *cost.Field) bool {
	return slices.ContainsFunc(st.bounded, func(t tolerance) bool { return t.text == f.Name })
}

func labels(numbers []tolerance, chosen func(tolerance) bool) (names []string) {
	for _, t := range numbers {
		if chosen(t) {
			names = append(names, replay.Label(t.text))
		}
	}
	return names
}
