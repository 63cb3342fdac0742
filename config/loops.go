package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"weir/message"
	"weir/message/ref"
	"weir/message/topic"
	"weir/processor"
)

// A hop is one pipeline's output entering a pipeline.
type hop struct {
	source, target int
	key            string // to, urgent, blocked_to or errors_to
	output, filter string
}

// checkLoops refuses output that can come back to the pipeline that published it.
// Payload values are taken to match no literal level; the processor stops the
// messages whose values do.
func checkLoops(pipelines []locatedPipeline, topology processor.Topology) {
	var inputs [len(message.Sides)]topic.Index
	for i := range pipelines {
		for _, filter := range pipelines[i].From {
			inputs[pipelines[i].Direction.Source()].Add(topic.Plain(filter), i)
		}
	}
	hops := make([][]hop, len(pipelines))
	for i := range pipelines {
		p := &pipelines[i]
		for _, side := range message.Sides {
			find := func(key string, outputs []ref.Template) []hop {
				return findHops(pipelines, &inputs[side], i, key, outputs)
			}
			if topology.Reaches(p.Direction, processor.PublishOutput, side) {
				hops[i] = slices.Concat(hops[i], find("to", p.To), find("urgent", p.UrgentTopics()))
			}
			if topology.Reaches(p.Direction, processor.PublishSide, side) {
				hops[i] = slices.Concat(hops[i], find("blocked_to", p.BlockedTo), find("errors_to", p.ErrorsTo))
			}
		}
	}
	dropDeadStarts(hops)
	for start := range pipelines {
		visited := map[int]bool{}
		for _, first := range hops[start] {
			if loop := findLoop(hops, start, []hop{first}, visited); loop != nil {
				reportLoop(pipelines, loop)
			}
		}
	}
}

// dropDeadStarts removes the hops of each pipeline that no remaining hop enters. Without
// a loop none are left, so a long chain is not searched from each of its links.
func dropDeadStarts(hops [][]hop) {
	entering := make([]int, len(hops))
	for _, h := range slices.Concat(hops...) {
		entering[h.target]++
	}
	var dead []int
	for i, count := range entering {
		if count == 0 {
			dead = append(dead, i)
		}
	}
	for ; len(dead) > 0; dead = dead[1:] {
		for _, h := range hops[dead[0]] {
			entering[h.target]--
			if entering[h.target] == 0 {
				dead = append(dead, h.target)
			}
		}
		hops[dead[0]] = nil
	}
}

// findLoop extends path back to start. It leaves out earlier pipelines, so that a
// loop is reported once, at its first.
func findLoop(hops [][]hop, start int, path []hop, visited map[int]bool) []hop {
	at := path[len(path)-1].target
	if at == start {
		return path
	}
	if at < start || visited[at] {
		return nil
	}
	visited[at] = true
	for _, next := range hops[at] {
		if loop := findLoop(hops, start, append(path, next), visited); loop != nil {
			return loop
		}
	}
	return nil
}

func reportLoop(pipelines []locatedPipeline, loop []hop) {
	links := make([]string, len(loop))
	for i, h := range loop {
		links[i] = fmt.Sprintf("%s of pipeline %q feeds %s of pipeline %q",
			h.output, pipelines[h.source].Name, h.filter, pipelines[h.target].Name)
	}
	remedy := "publish elsewhere, leave the output out with except, or use a separate output_broker"
	if slices.ContainsFunc(loop, func(h hop) bool { return pipelines[h.source].Direction == processor.Down }) {
		remedy = "each topic goes one way, so leave what comes down out of the other pipeline with except"
	}
	pipelines[loop[0].source].keys.Get(loop[0].key).Fail("messages would loop: %s; %s", strings.Join(links, ", and "), remedy)
}

func findHops(pipelines []locatedPipeline, inputs *topic.Index, source int, key string, outputs []ref.Template) []hop {
	var hops []hop
	for _, output := range outputs {
		var targets []int
		for _, from := range pipelines[source].From {
			targets = append(targets, inputs.Overlapping(output.Reach(topic.Plain(from)))...)
		}
		slices.Sort(targets)
		for _, target := range slices.Compact(targets) {
			for _, filter := range pipelines[target].From {
				if feeds(&pipelines[source].Spec, &output, &pipelines[target].Spec, topic.Plain(filter)) {
					hops = append(hops, hop{source, target, key, output.String(), filter})
					break
				}
			}
		}
	}
	return hops
}

// Stand-ins, from a private-use plane, for topic levels and payload values not yet known.
const (
	firstUnknownLevel = '\U000F0000'
	unknownValue      = "\U00100000"
	unknownLevels     = `[\x{F0000}-\x{FFFFD}]`
)

var unknownLevelPattern = regexp.MustCompile(unknownLevels)

// feeds looks for a topic that source takes and turns into one that target takes
// through filter.
func feeds(source *processor.Spec, output *ref.Template, target *processor.Spec, filter string) bool {
	const spareDepth = 12 // for templates that drop leading levels
	wanted := strings.Split(filter, "/")
	for _, from := range source.From {
		for depth := range len(wanted) + spareDepth {
			input := sampleTopic(topic.Plain(from), depth)
			for i, level := range wanted {
				if levels := strings.Split(sketch(output, input), "/"); i < len(levels) && !topic.HasWildcard(level) {
					input = bind(input, levels[i], level)
				}
			}
			if published := sketch(output, input); published != "" && topic.Match(filter, published) &&
				target.Takes(published) && source.Takes(input) {
				return true
			}
			if !strings.HasSuffix(from, "#") {
				break
			}
		}
	}
	return false
}

// sampleTopic fills a filter's wildcards with unknown levels, depth of them for a #.
func sampleTopic(filter string, depth int) string {
	levels := strings.Split(filter, "/")
	if last := len(levels) - 1; levels[last] == "#" {
		levels = levels[:last]
		for range depth {
			levels = append(levels, "+")
		}
	}
	for i, level := range levels {
		if level == "+" {
			levels[i] = string(firstUnknownLevel + rune(i))
		}
	}
	return strings.Join(levels, "/")
}

// sketch returns the topic that output gives for input, or "" if it gives none.
func sketch(output *ref.Template, input string) string {
	failed := input == ""
	name := output.SketchOn(input, func(r *ref.Reference) string {
		failed = failed || !r.ReadsPayload()
		return unknownValue
	})
	if failed {
		return ""
	}
	return name
}

// bind settles the unknown levels of input so that level reads as wanted, if it can.
func bind(input, level, wanted string) string {
	unknowns := unknownLevelPattern.FindAllString(level, -1)
	if len(unknowns) == 0 {
		return input
	}
	pattern, err := regexp.Compile("^" + unknownLevelPattern.ReplaceAllString(regexp.QuoteMeta(level), "(.*)") + "$")
	if err != nil {
		return input
	}
	if values := pattern.FindStringSubmatch(wanted); values != nil {
		for i, unknown := range unknowns {
			input = strings.ReplaceAll(input, unknown, values[i+1])
		}
	}
	return input
}
