package store_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
	"weir/message"
	"weir/message/wire"
)

// format1Backlog is the format-1 fixture, followed by records that put the messages
// from 0 to end in the outbox of broker, of which those before first are settled.
func format1Backlog(tb testing.TB, first, end int) []byte {
	const firstNumber = 100 // past the fixture's own
	log, table := format1Log(tb), crc32.MakeTable(crc32.Castagnoli)
	for n := range end {
		var record wire.Encoder
		record.Int(int64(monday.Steady))
		for _, v := range []int{0, 2, 0, firstNumber + first*(n+1)/end, firstNumber + n, 1, 0} {
			record.Uint(uint64(v))
		}
		record.Message(message.Message{Topic: "out", Payload: fmt.Sprint(n, " ", strings.Repeat("x", 500))})
		record.Bytes = append(record.Bytes, 1, 0, 1, 'p', 0)
		frame := binary.LittleEndian.AppendUint64(nil, uint64(len(record.Bytes)))
		frame = binary.LittleEndian.AppendUint32(frame, crc32.Checksum(record.Bytes, table))
		frame = binary.LittleEndian.AppendUint32(frame, crc32.Update(uint32(len(log)), table, frame))
		log = slices.Concat(log, frame, record.Bytes)
	}
	return log
}

// describe says what a store holds, and empties the outbox of broker.
func (r *rig) describe() string {
	held := 0
	for _, pipeline := range r.engine.Stats() {
		held += pipeline.Held
	}
	return fmt.Sprint(r.Session(), held, len(waiting(r.Outbox(store.Output))), r.publish(1000), r.realDamage())
}

func reopen(tb testing.TB, files map[string][]byte) *rig {
	r, err := open(tb, storetest.New(files), small)
	check(tb, err)
	return r
}

func TestACrashAtAnyPointOfTheMigrationLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	files := map[string][]byte{logName: format1Backlog(t, 20, 60)}
	want := reopen(t, files).describe()
	if !strings.HasSuffix(want, fmt.Sprint(" 2 ", run(20, 60), " []")) || !strings.Contains(want, "weir-formatone") {
		t.Fatalf("the migration gives %s", want)
	}
	disk := storetest.New(files)
	disk.BeforeChange = func() {
		for crash, files := range crashes(disk, random) {
			if got := reopen(t, files).describe(); got != want {
				t.Fatalf("%s after %d changes leaves\n%s, want\n%s", crash, disk.Changes(), got, want)
			}
		}
	}
	r, err := open(t, disk, small)
	check(t, err)
	check(t, r.Close(monday))
	if len(segmentsIn(disk.Files())) == 0 {
		t.Error("the backlog stayed in memory")
	}
}

func TestAMigrationWithoutRoomEndsOnceTheOutboxHasDrained(t *testing.T) {
	log := format1Backlog(t, 0, 300)
	disk := storetest.New(map[string][]byte{logName: log})
	disk.SetCapacity(int64(len(log)) + 50<<10)
	r, err := open(t, disk, small)
	check(t, err)
	if r.works() {
		t.Fatal("there was room")
	}
	published := r.publish(200)
	r.works()
	r = reopen(t, disk.Files())
	if published = append(published, r.publish(200)...); !slices.Equal(published, run(0, 300)) || !r.works() {
		t.Errorf("published %v, and a sync gives %v", published, r.Sync())
	}
}

func TestADamagedFormat1LogCostsOnlyTheDamagedRecords(t *testing.T) {
	log := format1Backlog(t, 0, 60)
	log[0] ^= 1
	log[len(log)-5000] ^= 1
	r := reopen(t, map[string][]byte{logName: log})
	if got, damage := r.publish(100), r.TakeDamage(); len(got) != 59 || len(damage) != 1 || damage[0].Messages != 1 {
		t.Errorf("%d messages are left, and the report is %v", len(got), damage)
	}
}
