package store_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
	"weir/mqttio/inbound"
)

// shortLog returns a directory as it was before twelve messages, the log after them,
// and where each one's commit ends.
func shortLog(tb testing.TB) (before map[string][]byte, log []byte, ends []int) {
	disk := storetest.New(nil)
	r := start(tb, disk, threes, usual)
	r.commit()
	before, ends = disk.Files(), []int{int(r.Size())}
	for n := range 12 {
		r.addNumber(n, 5)
		r.commit()
		ends = append(ends, int(r.Size()))
	}
	return before, disk.Files()[logName][:r.Size()], ends
}

func TestAWriteCutAnywhereKeepsTheWholeCommitsAndGoesOn(t *testing.T) {
	files, log, ends := shortLog(t)
	for cut := ends[0]; cut <= len(log); cut += 3 {
		whole, _ := slices.BinarySearch(ends[1:], cut+1)
		files[logName] = append(log[:cut:cut], strings.Repeat(".", cut%2*600)...)
		disk := storetest.New(files)
		r := start(t, disk, threes, usual)
		if damage := r.realDamage(); len(damage) > 0 {
			t.Fatalf("cut at %d: %v", cut, damage)
		}
		r.addNumber(whole, 5)
		r.commit()
		if got := contents(t, disk.Files()); !slices.Equal(got, run(0, whole+1)) {
			t.Fatalf("cut at %d: found %v, want %d whole commits and one more", cut, got, whole)
		}
	}
}

func TestANewerFormatStopsTheStartAndTouchesNothing(t *testing.T) {
	files := map[string][]byte{logName: []byte("weir-state 4\nanything"), "state.new": nil}
	disk := storetest.New(files)
	_, err := open(t, disk, usual)
	if !errors.Is(err, store.ErrNewer) || !strings.Contains(err.Error(), "upgrade Weir") || !reflect.DeepEqual(disk.Files(), files) {
		t.Errorf("%v, leaving %q", err, disk.Files())
	}
}

// Before every single change to the disk, this opens what each kind of crash would leave.
func TestNoCrashLosesWhatWasAcknowledgedOrRaisesAFalseAlarm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	disk := storetest.New(nil)
	acknowledged, published, seen := 0, map[int]bool{}, map[string]bool{}
	disk.BeforeChange = func() {
		for crash, files := range crashes(disk, random) {
			found := contents(t, files)
			for n := range acknowledged {
				if !published[n] && !slices.Contains(found, n) {
					t.Fatalf("%s after %d changes loses message %d", crash, disk.Changes(), n)
				}
			}
			if len(slices.Compact(slices.Clone(found))) < len(found) {
				t.Fatalf("%s after %d changes keeps a message twice: %v", crash, disk.Changes(), found)
			}
			for name := range files {
				seen[name] = true
			}
		}
	}
	r := start(t, disk, threes, small)
	for n := 0; n < 90; {
		for range 1 + random.IntN(3) {
			r.addNumber(n, random.IntN(900))
			n++
			err := r.Commit(monday, store.Required)
			check(t, err)
		}
		r.commit()
		acknowledged = n
		if linkIsUp := n%45 > 25; linkIsUp {
			for _, number := range r.publish(random.IntN(12)) {
				published[number] = true
			}
		}
		check(t, r.Tidy(monday))
	}
	check(t, r.Close(monday))
	if !seen["state.new"] || len(seen) < 8 {
		t.Errorf("the test never got to a compaction and several segments: %v", slices.Sorted(maps.Keys(seen)))
	}
}

func TestReceiptsSurviveWithTheirEffectsAndNoLonger(t *testing.T) {
	disk := storetest.New(nil)
	r := start(t, disk, threes, small)
	var want []uint16
	const count = 2*inbound.Remembered + 10
	for n := range count {
		r.addReceipt(uint16(n))
		want = append(want, uint16(n))
		if n%1000 == 0 || n == count-1 {
			r.addNumber(n, 5)
			r.commit()
			r.tidy()
		}
	}
	r.addNumber(count, 5)
	r.addReceipt(1)
	err := r.Commit(monday, store.Required)
	check(t, err)
	if got := start(t, storetest.New(disk.SyncedFiles()), threes, small).receipts(); !slices.Equal(got, want[count-inbound.Remembered:]) {
		t.Errorf("a power cut leaves %d receipts", len(got))
	}
}

func TestReceiptsAloneCostNoWriteAndAreStoredOnce(t *testing.T) {
	disk := storetest.New(nil)
	r := start(t, disk, passAll, small)
	r.commit()
	r.addReceipt(1)
	before := r.Size()
	if check(t, r.Commit(monday, store.Everything)); r.Size() != before {
		t.Error("a message without effects is written")
	}
	r.addNumber(0, 3*small)
	r.commit()
	r.publish(1)
	r.addReceipt(2)
	r.tidy()
	check(t, r.Close(monday))
	if got := start(t, disk, passAll, small).receipts(); !slices.Equal(got, []uint16{1, 2}) {
		t.Errorf("after a compaction the receipts are %v", got)
	}
}

// FuzzOpen takes its input as a whole log, and as the content of a record with good checksums.
func FuzzOpen(f *testing.F) {
	_, log, ends := shortLog(f)
	f.Add(log)
	f.Add(log[ends[0]+16 : ends[1]])
	f.Add(format1Log(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, log := range [][]byte{data, store.LogOf(data)} {
			disk := storetest.New(map[string][]byte{logName: log})
			if _, err := open(t, disk, small); errors.Is(err, store.ErrNewer) {
				continue
			} else if err != nil {
				t.Fatal(err)
			}
			again, err := open(t, disk, small)
			check(t, err)
			if damage := again.TakeDamage(); len(damage) > 0 {
				t.Fatalf("the second start still finds %v", damage)
			}
		}
	})
}
