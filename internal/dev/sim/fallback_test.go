package sim

import (
	"fmt"
	"testing"
	"time"
)

// fallingBack has a pipeline of its own for one topic, above a fallback with the keys.
func fallingBack(own, keys string) string {
	return fmt.Sprintf("[{name: own, from: %s, to: 'out/{topic}'}, {name: rest, from: in/+, fallback: true, %s, to: 'out/{topic}'}]", own, keys)
}

// overEdits plays a script with each way to put an edit in force.
func overEdits(t *testing.T, pipelines string, play func(r *run, edit func(pipelines string))) {
	t.Helper()
	overVersions(t, withPipelines(pipelines), func(r *run) { play(r, r.reloadWith) })
	overVersions(t, withPipelines(pipelines), func(r *run) {
		play(r, func(edited string) { r.whileStopped(func() { r.weir.settings.pipelines = edited }) })
	})
}

func TestATopicThatLeavesAFallbackEndsOnItsNewest(t *testing.T) {
	const holding = "steps: [window: {time: 1m}]"
	overEdits(t, fallingBack("in/other", holding), func(r *run, edit func(string)) {
		r.say("in/a", "old", 1)
		r.pass(time.Second)
		edit(fallingBack("in/a", holding))
		r.say("in/a", "new", 1)
		r.pass(2 * time.Minute)
		r.expectOutput("out/in/a", "old new")
	})
}

func TestATopicThatReturnsToAFallbackIsNotComparedWithItsPast(t *testing.T) {
	const changes = "steps: [deadband: {}]"
	overEdits(t, fallingBack("in/other", changes), func(r *run, edit func(string)) {
		for _, next := range []struct{ payload, own string }{{"on", "in/a"}, {"off", "in/other"}, {"on", "in/other"}} {
			r.say("in/a", next.payload, 1)
			r.pass(time.Second)
			edit(fallingBack(next.own, changes))
		}
		r.expectOutput("out/in/a", "on off on")
	})
}

func TestAFallbackTakesWhatIsRetainedOnATopicThatFallsToIt(t *testing.T) {
	overEdits(t, fallingBack("in/a", "retained: process"), func(r *run, edit func(string)) {
		r.whileStopped(func() { r.sayRetained("in/a", "online", 0) })
		r.expectOutput("out/in/a", "")
		edit(fallingBack("in/other", "retained: process"))
		r.expectOutput("out/in/a", "online")
	})
}

func TestAFallbackCarriesOnThroughAnEditThatMovesNoTopic(t *testing.T) {
	const changes = "steps: [deadband: {}]"
	overEdits(t, fallingBack("elsewhere", changes), func(r *run, edit func(string)) {
		r.say("in/a", "on", 1)
		r.pass(time.Second)
		edit(fallingBack("further/away", changes))
		r.say("in/a", "on", 1)
		r.pass(time.Second)
		r.expectOutput("out/in/a", "on")
	})
}
