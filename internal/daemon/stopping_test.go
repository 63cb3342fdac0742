package daemon

import (
	"strconv"
	"testing"
)

func numbers(count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = strconv.Itoa(i)
	}
	return all
}

func TestAStopWithoutStateCarriesEveryChainedMessageToTheEnd(t *testing.T) {
	for name, login := range map[string]string{"two connections": "", "one connection": "broker.username: u\n"} {
		t.Run(name, func(t *testing.T) {
			const messages = 300 // more than max_rate lets leave before the subscriber stops
			r := newRig(t).run(login + `state.enabled: false
broker.max_rate: 200/second
pipelines:
  - {name: first, from: in, to: middle}
  - {name: second, from: middle, steps: [` + holdAll + `], to: out}`)
			r.send(1, numbers(messages)...)
			r.awaitReceived("first", messages)
			r.stop()
			r.expect(numbers(messages)...)
		})
	}
}
