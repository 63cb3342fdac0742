package cli_test

import "testing"

const bridge = `broker: {version: 5}
output_broker: {url: "mqtt://hub"}
pipelines:
  - {name: commands, direction: down, from: cmd/#, except: cmd/skip, steps: [deadband: {}], to: "{topic}"}
  - {name: rest, from: "#", except: cmd/#, to: "{topic}", retain: keep}
`

func TestACaptureLineNamesOneOfTheTwoBrokers(t *testing.T) {
	config := file(t, "c.yaml", bridge)
	for value, pipeline := range map[string]string{`"broker"`: "rest", "null": "rest", `"Output_Broker"`: "commands"} {
		capture := `{"tst":1,"topic":"a","payload":1,"broker":` + value + "}\n" + `{"tst":1,"topic":"cmd/a","payload":1,"qos":null,"broker":` + value + "}"
		weir(capture, "replay", "-c", config).expect(t, 0, `"qos":1,"retain":0,"payload":"1","pipeline":"`+pipeline)
	}
	for value, shown := range map[string]string{`"output"`: `"output"`, "2": `"2"`, `"\u001b"`: `"\x1b"`} {
		weir(`{"tst":1,"topic":"a","payload":1,"broker":`+value+"}", "replay", "-c", config).expect(t, 1, "line 1: broker "+shown+" is unknown", `"output_broker"`)
	}
}
