package processor_test

import (
	"errors"
	"math"
	"os"
	"testing"

	"weir/message"
	"weir/message/wire"
	"weir/processor"
)

func TestWhatFormat1RememberedStillCounts(t *testing.T) {
	config, configErr := os.ReadFile("testdata/format1/config.yaml")
	record, recordErr := os.ReadFile("testdata/format1/record")
	migrating := processor.New(processor.Options{Durable: true})
	if err := errors.Join(configErr, recordErr, migrating.RestoreFormat1(record)); err != nil {
		t.Fatal(err)
	}
	var snapshot wire.Encoder
	migrating.Snapshot(&snapshot)(&snapshot, math.MaxInt)
	engine := (&diary{records: [][]byte{snapshot.Bytes}}).restore(t, at(1), string(config))
	expect(t, engine, "1s out the old default")

	const long = "long enough to be stored as a hash"
	for _, c := range []struct {
		topic, payload string
		passes         bool
	}{
		{"whole/a", `{"state":"ON","note":"` + long + `"}`, false},
		{"whole/a", `{"note":"` + long + `", "state":"ON"}`, false},
		{"whole/b", `{"state":"OFF","note":"` + long + `"}`, true},
		{"ignoring/a", `{"lq":2,"topic":2,"note":{"text":"` + long + `"},"state":"ON"}`, false},
		{"ignoring/b", `{"lq":1,"state":"OFF"}`, true},
		{"fields", `{"state":"ON"}`, false},
		{"fields", `{"note":"` + long + `"}`, false},
		{"fields", `{"note":"another"}`, true},
		{"numbers", `{"a":10.4,"b":19.6}`, false},
		{"numbers", `{"a":10.4,"b":19.5}`, true},
		{"alarm", `{"t":91,"note":"` + long + `"}`, false},
		{"alarm", `{"t":20}`, true},
		{"alarms", `{"t":90,"bar":7}`, true},
		{"alarms", `{"t":91,"bar":8}`, false},
	} {
		if add(engine, at(1), c.topic, c.payload); (len(published(engine)) == 1) != c.passes {
			t.Errorf("%s %s: want it to pass: %v", c.topic, c.payload, c.passes)
		}
	}
	engine.Add(at(1), message.Incoming{Message: message.Message{Topic: "retained", Payload: "a payload that is " + long}, Retained: true})
	add(engine, at(2), "peaks", "8")
	add(engine, at(2), "peaks", "0")
	engine.Advance(muchLater)
	expect(t, engine, "2s out 9", "2s out 0", "1m0s out one group")
}
