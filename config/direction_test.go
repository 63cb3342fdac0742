package config_test

import (
	"strings"
	"testing"
	"time"

	"weir/config"
	"weir/message"
)

const twoBrokers = "broker: {url: devices, version: 5}\noutput_broker: {url: hub}\n"

func TestWhatIsRefusedBetweenTwoBrokers(t *testing.T) {
	const down = "{name: down, direction: down, from: cmd/#, to: '{topic}'}"
	for text, want := range map[string]string{
		withKeys("direction: down"):                            "down needs a second broker; add output_broker",
		withKeys("direction: up"):                              "up needs a second broker",
		withKeys("direction: sideways"):                        "local, up or down",
		withKeys("retain: keep"):                               "set version: 5 under broker",
		withKeys("retain: kept"):                               "keep",
		withKeys("expire: 0s"):                                 "above zero",
		withStep("deadband: {reset_on: a/#/b}"):                "reset_on: ",
		twoBrokers + withKeys("direction: down, retain: keep"): "set version: 5 under output_broker",
		withStep("deadband: {reset_on: '#'}"):                  "reset_on matches all of from",
		withStep("deadband: {reset_on: 'get/{topic.1}'}"):      "is a template",
		minimal + "broker: {status: true}":                     "one fixed topic",
		minimal + "broker: {status: 'weir/{client_id}'}":       "one fixed topic",
		minimal + "broker: {status: weir/#}":                   "cannot publish to",
		minimal + "broker: {status: {offline: gone}}":          "add topic",

		twoBrokers + "pipelines: [{name: up, from: $share/g/a, to: a, retain: keep}]":                 "$share",
		twoBrokers + "pipelines: [{name: up, from: '#', to: '{topic}'}, " + down + "]":                "except",
		twoBrokers + "pipelines: [{name: up, from: '#', except: cmd/#, to: '{topic}'}, " + down + "]": "",
	} {
		if got := problems(text); !strings.Contains(got, want) || (want == "" && got != "") {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestTheFormsOfStatus(t *testing.T) {
	for _, c := range []struct {
		value, variable string
		want            config.Status
	}{
		{value: "weir/status", want: config.Status{Topic: "weir/status", Offline: "offline"}},
		{value: "{topic: hub, offline: '{\"state\":0}'}", want: config.Status{Topic: "hub", Offline: `{"state":0}`, Borrowed: true}},
		{value: "weir/status", variable: "other", want: config.Status{Topic: "other", Offline: "offline"}},
	} {
		t.Setenv("WEIR_BROKER_STATUS", c.variable)
		cfg, _, err := load(t, map[string]string{"config.yaml": minimal + "broker: {status: " + c.value + "}"})
		if err != nil {
			t.Fatal(err)
		}
		if got := cfg.Statuses[message.Broker]; got != c.want {
			t.Errorf("%s under the variable %q gives %+v, want %+v", c.value, c.variable, got, c.want)
		}
	}
}

func TestAMistypedDirectionIsOneProblem(t *testing.T) {
	if got := problems(twoBrokers + "pipelines: [{name: p, direction: dwon, from: a, to: a}]"); !strings.Contains(got, "dwon") || strings.Contains(got, "loop") {
		t.Errorf("got %q", got)
	}
}

func TestABorrowedStatusThatNoPipelineFeedsIsWarnedOf(t *testing.T) {
	for topic, want := range map[string]int{"hub/state": 0, "weir/status": 1} {
		text := twoBrokers + "output_broker.status: {topic: " + topic + ", offline: dead}\npipelines: [{name: p, from: hub/#, to: '{topic}'}]"
		cfg, err := config.Parse("c.yaml", []byte(text))
		if err != nil || len(cfg.Warnings(time.Now())) != want {
			t.Errorf("%s gives %v, or other than %d warnings", topic, err, want)
		}
	}
}
