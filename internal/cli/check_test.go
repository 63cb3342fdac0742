package cli_test

import (
	"strings"
	"testing"
)

func TestCheckSaysWhereEachPipelineGoesAndWhatExpires(t *testing.T) {
	const twoBrokers = "broker: {version: 5}\noutput_broker: {url: 'mqtt://hub'}\n"
	for keys, phrases := range map[string][]string{
		"blocked_to: b, errors_to: e":     {"Direction: up, from broker to output_broker.", "blocked messages to b on broker.", "unreadable messages to e on broker."},
		"direction: local, blocked_to: b": {"Direction: local, from broker to broker.", "blocked messages to b."},
		"expire: 10s":                     {"Drops output that has waited 10s in the outbox."},
		"retain: keep, except: in/a":      {"from in/#, retained ones too, except those on in/a.", "retained if the sender retained it."},
		"direction: down": {
			"Direction: down, from output_broker to broker.", "at QoS 1 (at QoS 0 if the message came at QoS 0).", "a command that came at QoS 0 and has waited 1m,",
		},
		"direction: down, qos: 0":             {"at QoS 0.", "a command that has waited 1m,", "no command that was sent while Weir was away"},
		"direction: down, qos: 0, expire: 5s": {"a command that has waited 5s,", "no command that was sent while Weir was away"},
	} {
		config := file(t, "c.yaml", twoBrokers+"pipelines: [{name: p, from: in/#, to: out, "+keys+"}]")
		if r := weir("", "check", "-c", config).expect(t, 0, phrases...); strings.Contains(r.out, "Status") {
			t.Errorf("without a status it printed\n%s", r.out)
		}
	}
	weir("", "check", "-c", file(t, "c.yaml", lastOfASecond)).expect(t, 0, "Direction: local, from broker to broker.")
}

func TestCheckSaysWhatEachStatusDoes(t *testing.T) {
	config := file(t, "c.yaml", `broker: {url: "tcp://devices:1883", status: weir/status}
output_broker: {url: "tcp://hub:1883", status: {topic: bridge/state, offline: "gone\e[2J"}}
pipelines: [{name: p, from: bridge/#, to: "{topic}"}]`)
	weir("", "check", "-c", config).expect(t, 0, "Publishes to the same topic", `Broker: tcp://devices:1883
  Status: while Weir is connected, weir/status retains online.
  When Weir is gone, it retains offline.
Output broker: tcp://hub:1883
  Status: while Weir is connected, bridge/state retains the last message that a pipeline sent there, or nothing if there was none.
  When Weir is gone, or the other broker is down, it retains gone\x1b[2J.
`)
	alone := file(t, "c.yaml", "broker: {status: {topic: out/state, offline: gone}}\n"+lastOfASecond)
	weir("", "check", "-c", alone).expect(t, 0, "When Weir is gone, it retains gone.")
}
