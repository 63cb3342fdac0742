package suggest

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"weir/internal/offline/replay"
	"weir/message/form"
)

// restName is the name of the last pipeline, which passes all that the others do not take.
const restName = "rest"

// configuration writes the pipelines. With the summary of their replay, it adds comments.
func (p *proposal) configuration(s setting, replayed *replay.Summary) (string, error) {
	var pipelines []pipelineYAML
	for i, each := range p.pipelines {
		st := each.step(s)
		pipelines = append(pipelines, each.yaml(&st, p.prefix))
		pipelines[i].Fallback = i > 0 // the filters of two may both match a topic that the capture did not show
		if replayed != nil {
			pipelines[i].comments = each.comments(s, &st, &replayed.Pipelines[i])
		}
	}
	rest := pipelineYAML{
		Name: restName, From: []string{"#"}, Except: append([]string{p.prefix + "/#"}, commandFilters...),
		Fallback: true, Retained: "process", To: p.prefix + "/{topic}",
	}
	var out strings.Builder
	if replayed != nil {
		rest.comments = p.restComments(&replayed.Pipelines[len(pipelines)])
		fmt.Fprintf(&out, "%s\n\n# broker: {url: \"tcp://localhost:1883\"}\n", comment(append([]string{
			fmt.Sprintf("Suggested for a capture of %s in %s.", counted(p.recording.length), replay.Roughly(p.last.Sub(p.first))), p.total(replayed),
			"Thinning suits a topic where a newer message makes an older one needless: check that for each pipeline.",
		}, p.remarks()...)))
		if p.target.Budget != nil {
			fmt.Fprintf(&out, "# Fill this in, and Weir stays within the budget when the traffic changes:\n"+
				"# output_broker: {url: \"mqtts://cloud.example.com\", budget: %s}\n", p.target.Written)
		}
	}
	// The default limit is 1 MiB, and the most 255.
	if roomyMiB := 2 * p.largestPayload >> 20; roomyMiB > 0 {
		fmt.Fprintf(&out, "limits: {payload: %dMiB}\n", min(roomyMiB+1, 255))
	}
	text, err := encode(append(pipelines, rest))
	return out.String() + text, err
}

func (p *pipeline) yaml(st *step, prefix string) pipelineYAML {
	y := pipelineYAML{
		Name: p.name, From: p.from, Except: p.except, Retained: "process",
		Urgent: urgentYAML{When: strings.Join(p.urgent, " || "), Crosses: st.stops, Changed: stepYAML{Ignore: st.unwatched}},
		Steps:  []map[string]stepYAML{{st.kind: st.keys}}, To: prefix + "/{topic}",
	}
	if len(p.key) > 0 {
		y.GroupBy = []yaml.Node{plain("topic")}
	}
	for _, key := range p.key {
		y.GroupBy = append(y.GroupBy, optionalKey(key))
	}
	if p.time != nil && (len(st.bounded) > 0 || st.kind == "track") {
		y.Time = p.time.text
	}
	return y
}

// naming returns the sentence with the names in place of its %s, or nothing if there is no name.
func naming(sentence string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf(sentence, someOf(names))}
}

func (p *pipeline) comments(s setting, st *step, replayed *replay.Pipeline) []string {
	comments := []string{fmt.Sprintf("Kept %s.", kept(int(replayed.Out()), int(replayed.Received)))}
	if busiest := busiestDevice(p.families); busiest != "" {
		comments = append(comments, "The busiest device is "+busiest+".")
	}
	switch errors := form.JoinWords(worstErrors(st, replayed), "and"); {
	case st.kind != "deadband":
		comments = append(comments, "Worst errors, for a consumer that draws lines by the time in the payload: "+errors+".",
			fmt.Sprintf("Kept messages leave late, by up to max_wait, which is at least %d usual intervals of %s.", usualWait, replay.Roughly(p.interval)))
	case len(st.bounded) == 0:
		comments[0] += " Every change passes, so the worst error is 0."
	default:
		comments = append(comments, "Worst errors, for a consumer that holds the last value: "+errors+".")
		if s.lines && p.time == nil {
			comments = append(comments, "These payloads carry no time, which lines need.")
		}
	}
	if len(st.stops) > 0 {
		comments = append(comments, "Under crosses, a start, a stop or a return to idle passes at once.")
	}
	return slices.Concat(comments,
		naming("The noise is large beside the range, so the tolerance is wide: %s.", names(slices.DeleteFunc(slices.Clone(st.bounded), func(t tolerance) bool { return !t.noisy }))),
		naming("Only the route is bounded, and not %s.", names(st.unbounded)),
		naming("These come in turn, so each is listed to be compared with its own last value: %s.", p.inTurn),
		naming(sumsPass, amountsPerInterval(p.families)))
}

const sumsPass = "Amounts per interval are left alone, since their sum needs every one: %s."

func (p *proposal) restComments(replayed *replay.Pipeline) []string {
	var events []string
	var sums []*family
	for _, f := range p.families {
		switch {
		case f.pipeline != nil:
		case f.has(f.isAmountPerInterval):
			sums = append(sums, f)
		default:
			events = append(events, f.filters()...)
		}
	}
	return slices.Concat(
		[]string{fmt.Sprintf("Any other topic passes unthinned, but for commands. In the capture, that was %s.", counted(int(replayed.Received)))},
		naming("Even a repeat may be needed on %s.", events), naming(sumsPass, amountsPerInterval(sums)))
}

func amountsPerInterval(families []*family) (names []string) {
	for _, f := range families {
		for _, c := range f.where(f.isAmountPerInterval) {
			names = append(names, c.text+" on "+f.label())
		}
	}
	return names
}

func worstErrors(st *step, replayed *replay.Pipeline) (errors []string) {
	for _, f := range replayed.Cost.Fields {
		worst := f.Lines
		if st.kind == "deadband" {
			worst = f.Held
		}
		if f.Route {
			errors = append(errors, replay.Amount(worst.Max)+" m")
		} else if slices.ContainsFunc(st.bounded, func(t tolerance) bool { return t.text == f.Name }) {
			errors = append(errors, replay.Label(f.Name)+" "+replay.Amount(worst.Max))
		}
	}
	return errors
}

func names(numbers []tolerance) (names []string) {
	for _, t := range numbers {
		names = append(names, t.text)
	}
	return names
}
