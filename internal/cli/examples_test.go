package cli_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// replayExample fails on any error or notice.
func replayExample(t *testing.T, name, capture string) []line {
	t.Helper()
	return weir(capture, "replay", "--strict", "-c", root+"/examples/"+name+"/config.yaml").expect(t, 0).lines(t)
}

func exampleCapture(t *testing.T, name string) string {
	t.Helper()
	return read(t, root+"/examples/"+name+"/capture.jsonl")
}

// A capture marks each message that matters. The others are steady reports and copies, of which
// only a device's first, and a route's corners and ends, have to be kept.
func TestTheExamplesKeepWhatMattersAndLittleElse(t *testing.T) {
	for name, mostOthers := range map[string]int{
		"tasmota": 4, "zigbee2mqtt": 3, "shelly": 4, "rtl_433": 0, "chirpstack": 0, "owntracks": 5, "home-assistant": 5,
	} {
		t.Run(name, func(t *testing.T) {
			capture := exampleCapture(t, name)
			kept, others := replayExample(t, name, capture), 0
			for text := range strings.Lines(capture) {
				if !gjson.Get(text, "matters").Bool() {
					others++
					continue
				}
				payload := gjson.Get(text, "payload").String()
				if i := slices.IndexFunc(kept, func(l line) bool { return l.Payload == payload }); i >= 0 {
					kept = slices.Delete(kept, i, i+1)
				} else {
					t.Errorf("lost %s", text)
				}
			}
			if len(kept) > mostOthers || len(kept)*5 > others {
				t.Errorf("kept %d of the %d others, want at most %d and a fifth", len(kept), others, mostOthers)
			}
		})
	}
}

// Whoever merges partial updates would take an old reading that left late for the present one.
func TestTheShellyExampleKeepsADevicesUpdatesInOrder(t *testing.T) {
	latest := map[string]float64{}
	for _, l := range replayExample(t, "shelly", exampleCapture(t, "shelly")) {
		sent := gjson.Get(l.Payload, "params.ts").Float()
		if sent < latest[l.Topic] {
			t.Errorf("%s left after a later update", l.Payload)
		}
		latest[l.Topic] = sent
	}
}

func TestTheRadioExampleKeepsChannelsApart(t *testing.T) {
	channels := map[string]string{}
	for _, l := range replayExample(t, "rtl_433", exampleCapture(t, "rtl_433")) {
		channel := gjson.Get(l.Payload, "channel").String()
		if other, seen := channels[l.Topic]; seen && other != channel {
			t.Errorf("%s has the channels %q and %q", l.Topic, other, channel)
		}
		channels[l.Topic] = channel
	}
	if channels["radio/Nexus-TH/71/2"] != "2" || channels["radio/Generic-Thermometer/none/2"] != "2" {
		t.Errorf("a second channel, with or without an id, is missing from %v", channels)
	}
}

// Neither side is reconfigured, so what matters must look the same on the other broker, and cross once.
func TestTheHomeAssistantExampleChangesNoTopicOrFlag(t *testing.T) {
	type crossing struct {
		at             int64
		topic, payload string
		retained, up   bool
	}
	capture, crossed := exampleCapture(t, "home-assistant"), map[crossing]int{}
	for _, l := range replayExample(t, "home-assistant", capture) {
		crossed[crossing{l.At.Unix(), l.Topic, l.Payload, l.Retain == 1, l.Broker == "output_broker"}]++
	}
	for text := range strings.Lines(capture) {
		in := gjson.Parse(text).Map()
		want := crossing{in["tst"].Time().Unix(), in["topic"].String(), in["payload"].String(), in["retain"].Bool(), !in["broker"].Exists()}
		if in["matters"].Bool() && crossed[want] != 1 {
			t.Errorf("crossed %d times: %s", crossed[want], text)
		}
	}
}

func TestTheCloudExampleShowsWhatEachCommandDid(t *testing.T) {
	var got []string
	for _, l := range replayExample(t, "cloud-commands", exampleCapture(t, "cloud-commands")) {
		if l.Pipeline != "replies" && !strings.Contains(l.Topic, "/alarms/") {
			got = append(got, strings.TrimSpace(l.Topic+" "+gjson.Get(l.Payload, "bar").String()))
		}
	}
	const reading = "sites/7/readings/pump "
	want := []string{
		reading + "4.97", "plant/pump/set/bar", reading + "5.06", reading + "6", reading + "8.4",
		"plant/pump/do/vent", reading + "6.1", "plant/pump/do/stop", reading + "5.9",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
