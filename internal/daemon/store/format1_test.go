package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/clock"
)

// testdata/format1 was written by format 1, for its config.yaml. It is never written again.
func format1Log(tb testing.TB) []byte {
	log, err := os.ReadFile("testdata/format1/state.log")
	check(tb, err)
	return log
}

var format1Properties = &message.Properties{
	ContentType: "text/plain", ResponseTopic: "reply", CorrelationData: "\x00\xff", UTF8: true,
	User: []message.UserProperty{{Name: "a", Value: "1"}, {Name: "a", Value: "2"}}, Expires: monday.Steady.Add(time.Hour),
}

func TestAFormat1DirectoryOpensWhole(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, logName), format1Log(t), 0o600))
	disk, err := store.Lock(dir)
	check(t, err)
	defer func() { check(t, disk.Unlock()) }()
	config, err := os.ReadFile("testdata/format1/config.yaml")
	check(t, err)
	// The first start migrates, and the second reads the present format.
	migrating, err := open(t, disk, usual)
	check(t, err)
	check(t, migrating.Close(monday))
	if log, _ := os.ReadFile(disk.Path(logName)); !strings.HasPrefix(string(log), "weir-state 3\n") || len(migrating.TakeDamage()) > 0 {
		t.Fatalf("the migration left %.20q", log)
	}
	r := start(t, disk, string(config), usual)
	defer func() { check(t, r.Close(monday)) }()
	r.commit()

	if got := r.Session(); got.ClientID != "weir-formatone" || !slices.Equal(got.Sides[message.Broker].Filters, []string{"in/#", "control"}) {
		t.Errorf("the session is %+v", got)
	}
	unsent := message.Outgoing{Message: message.Message{Topic: "up", Payload: "unsent", Properties: format1Properties}, QoS: 2, Retain: true, Pipeline: "old"}
	if got := waiting(r.Outbox(store.Output)); !reflect.DeepEqual(got, []message.Outgoing{unsent, unsent}) {
		t.Errorf("output_broker's outbox holds %+v", got)
	}
	var got []string
	for _, m := range waiting(r.out) {
		got = append(got, "waiting "+m.Topic+" "+m.Payload)
	}
	for _, topic := range []string{"in/length", "in/leading", "in/deadband", "in/gate", "in/urgent"} {
		r.engine.Add(monday, message.Incoming{Message: message.Message{Topic: topic, Payload: "3"}})
	}
	r.engine.Add(monday, message.Incoming{Message: message.Message{Topic: "in/retained", Payload: "2"}, Retained: true})
	r.engine.Add(monday, message.Incoming{Message: message.Message{Topic: "in/await/b", Payload: "3"}})
	r.engine.Advance(clock.Instant{Steady: monday.Steady.Add(time.Hour)})
	for _, effect := range r.engine.Effects() {
		got = append(got, fmt.Sprint(effect.At.Steady.Sub(monday.Steady), " ", effect.Topic, " ", effect.Payload))
	}
	want, err := os.ReadFile("testdata/format1/output.txt")
	check(t, err)
	if got := strings.Join(got, "\n") + "\n"; got != string(want) {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
