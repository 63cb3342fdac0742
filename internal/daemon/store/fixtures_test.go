package store_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
	"weir/message"
	"weir/message/clock"
)

// fixtureFiles returns what a format wrote after beforeFixture. That is never written again.
func fixtureFiles(t *testing.T, format string) map[string][]byte {
	dir := filepath.Join("testdata", format, "state")
	names, err := os.ReadDir(dir)
	check(t, err)
	files := map[string][]byte{}
	for _, name := range names {
		files[name.Name()], err = os.ReadFile(filepath.Join(dir, name.Name()))
		check(t, err)
	}
	return files
}

func second(n int) clock.Instant {
	return clock.Instant{Steady: monday.Steady.Add(time.Duration(n) * time.Second)}
}

// feed gives the engine a reading in each second from first to end, and one lane in turn each output.
func (r *rig) feed(first, end int) {
	for n := first; n < end; n++ {
		m := message.Incoming{Message: message.Message{Topic: "in/" + string("aab"[n%3]), Properties: format1Properties}, QoS: 1}
		m.Payload = fmt.Sprintf(`{"ts":%d,"t":%d,"lat":50.%03d,"lon":8}`, second(n).Wall().Unix(), n*n%7, n*n)
		r.engine.Add(second(n), m)
		r.spread(n)
	}
}

func (r *rig) spread(n int) {
	for _, effect := range r.engine.Effects() {
		if effect.Publishes() {
			r.Outbox(store.Lanes[n%int(store.Commands)]).Add(0, effect.Outgoing)
		}
	}
}

func (r *rig) beforeFixture() {
	r.SetSession(store.Session{ClientID: "weir-formattwo", Uplink: true, Sides: [...]store.SideSession{
		{Subscriptions: store.Subscriptions{Name: "b", Filters: []string{"in/+", "control"}, Granted: []string{"in/+"}}}, {},
	}})
	r.addReceipt(7)
	r.add("control", "closed")
	r.feed(0, 14)
	r.commit()
	r.tidy()
	for _, m := range peek(r.out, 2) {
		r.out.Settle(&m)
	}
	r.feed(14, 16)
}

type outcome struct {
	session  store.Session
	receipts []uint16
	lanes    [][]message.Outgoing
	damage   []store.Damage
}

func (r *rig) afterFixture() outcome {
	r.feed(16, 25)
	r.engine.Advance(second(7200))
	r.spread(0)
	o := outcome{session: r.Session(), receipts: r.receipts()}
	for _, lane := range store.Lanes {
		o.lanes = append(o.lanes, waiting(r.Outbox(lane)))
	}
	o.damage = r.TakeDamage()
	return o
}

func TestAStoredDirectoryGoesOnAsIfWeirHadNeverStopped(t *testing.T) {
	for _, format := range []string{"format2", "format3"} {
		t.Run(format, func(t *testing.T) { testFixture(t, format) })
	}
}

func testFixture(t *testing.T, format string) {
	config, err := os.ReadFile(filepath.Join("testdata", format, "config.yaml"))
	check(t, err)
	disk := storetest.New(nil)
	unstopped := start(t, disk, string(config), small)
	unstopped.beforeFixture()
	files := fixtureFiles(t, format)
	if len(segmentsIn(files)) == 0 {
		t.Error("the fixture has no segment")
	}
	want, random := unstopped.afterFixture(), rand.New(rand.NewPCG(4, 4))
	expect := func(when string, files map[string][]byte) {
		if got := start(t, storetest.New(files), string(config), small).afterFixture(); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got\n%+v\nwant\n%+v", when, got, want)
		}
	}
	migrating := storetest.New(files)
	migrating.BeforeChange = func() {
		for crash, files := range crashes(migrating, random) {
			expect(fmt.Sprint(crash, " after ", migrating.Changes(), " changes"), files)
		}
	}
	_, err = open(t, migrating, small)
	check(t, err)
	if log := migrating.SyncedFiles()[logName]; !bytes.HasPrefix(log, []byte("weir-state 3\n")) {
		t.Errorf("the migration left %.20q", log)
	}
	expect("after the migration", migrating.SyncedFiles())
}
