package cli_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// eventsIn returns, for each topic, every press and every change of the states in a capture's lines.
func eventsIn(lines []line, topicOf func(string) string, states ...string) map[string][]string {
	events, last := map[string][]string{}, map[string]string{}
	for _, l := range lines {
		topic := topicOf(l.Topic)
		if strings.Contains(l.Topic+l.Payload, "action") || strings.Contains(l.Payload, "NotifyEvent") {
			events[topic] = append(events[topic], l.Payload)
		}
		for _, state := range states {
			if value := gjson.Get(l.Payload, state).Raw; value != "" && value != last[topic+state] {
				events[topic], last[topic+state] = append(events[topic], state+" "+value), value
			}
		}
	}
	return events
}

func TestTheExamplesLoseNoPressLeakOrChangeOfState(t *testing.T) {
	for name, states := range map[string][]string{
		"zigbee2mqtt": {"state", "contact", "water_leak"}, "shelly": {"params.switch:0.output"}, "rtl_433": {"cmd"},
	} {
		dir := root + "/examples/" + name
		var in []line
		for text := range strings.Lines(read(t, dir+"/capture.jsonl")) {
			if l := (line{Topic: gjson.Get(text, "topic").Str, Payload: gjson.Get(text, "payload").Str}); !strings.Contains(l.Topic, "/bridge/") && !strings.HasSuffix(l.Topic, "/set") {
				in = append(in, l)
			}
		}
		device := func(topic string) string {
			if name == "zigbee2mqtt" {
				_, topic, _ = strings.Cut(topic, "/")
				return topic
			}
			return "the one that has states"
		}
		out := weir("", "replay", "-c", dir+"/config.yaml", dir+"/capture.jsonl").expect(t, 0).lines(t)
		got, want := eventsIn(out, device, states...), eventsIn(in, device, states...)
		if !reflect.DeepEqual(got, want) || len(want) == 0 || len(out) >= len(in) {
			t.Errorf("%s keeps %d of %d, with\n%q\nwant\n%q", name, len(out), len(in), got, want)
		}
	}
}
