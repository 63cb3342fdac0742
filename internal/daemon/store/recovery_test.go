package store_test

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
)

// shortLog returns a log of twelve messages, and where each one's record ends.
func shortLog(tb testing.TB) (log []byte, ends []int) {
	disk := storetest.New(nil)
	r := start(tb, disk, threes)
	for n := range 12 {
		r.addNumber(n, 5)
		r.commit()
		ends = append(ends, int(r.Size()))
	}
	check(tb, r.Close(monday))
	return disk.Files()[logName], ends
}

func TestALogCutAtAnyByteKeepsItsWholeRecordsAndGoesOn(t *testing.T) {
	log, ends := shortLog(t)
	for cut := range len(log) + 1 {
		whole, _ := slices.BinarySearch(ends, cut+1)
		for _, zeros := range []int{0, 600} {
			if zeros > 0 && (cut < len("weir-state 1\n") || bytes.HasPrefix(log[cut:], []byte{0})) {
				continue // the header is synced before any padding; zeros would mend a cut before zeros
			}
			disk := storetest.New(map[string][]byte{logName: append(log[:cut:cut], make([]byte, zeros)...)})
			r := start(t, disk, threes)
			r.addNumber(whole, 5)
			r.commit()
			if got := contents(t, disk.Files()); len(got) != whole+1 || !isRunFromZero(got) {
				t.Fatalf("cut at %d with %d zeros after: found %v, want %d whole records and one more", cut, zeros, got, whole)
			}
		}
	}
}

func TestDamageAtAnyByteStopsTheStartAndTouchesNothing(t *testing.T) {
	log, ends := shortLog(t)
	for at := range ends[len(ends)-1] {
		files := map[string][]byte{logName: slices.Clone(log), "state.new": []byte("left over")}
		files[logName][at] ^= 0x40
		disk := storetest.New(files)
		_, err := open(t, disk)
		if !errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), "move it aside") || disk.Changes() > 0 {
			t.Fatalf("a bit flipped in byte %d: %v, after %d changes", at, err, disk.Changes())
		}
	}
}

func TestANewerFormatStopsTheStartAndTouchesNothing(t *testing.T) {
	disk := storetest.New(map[string][]byte{logName: []byte("weir-state 2\nanything")})
	if _, err := open(t, disk); !errors.Is(err, store.ErrNewer) || !strings.Contains(err.Error(), "upgrade Weir") || disk.Changes() > 0 {
		t.Errorf("%v, after %d changes", err, disk.Changes())
	}
}

// Before every single change to the disk, this looks at what kill -9 would leave,
// and at what a power cut would with none or some of the unsynced sectors.
func TestNoCrashLosesWhatWasAcknowledgedAtAnyStageOfCompaction(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	disk := storetest.New(nil)
	acknowledged, published, compactions := 0, map[int]bool{}, 0
	disk.BeforeChange = func() {
		for crash, files := range map[string]map[string][]byte{
			"kill -9":           disk.Files(),
			"power cut":         disk.SyncedFiles(),
			"partial power cut": disk.FilesAfterPowerCut(func() bool { return random.IntN(2) == 0 }),
		} {
			found := contents(t, files)
			for n := range acknowledged {
				if !published[n] && !slices.Contains(found, n) {
					t.Fatalf("%s after %d changes loses message %d", crash, disk.Changes(), n)
				}
			}
			if len(slices.Compact(slices.Clone(found))) < len(found) {
				t.Fatalf("%s after %d changes keeps a message both held and waiting: %v", crash, disk.Changes(), found)
			}
		}
	}
	r := start(t, disk, threes)
	for n := 0; compactions < 6; {
		for range 1 + random.IntN(3) {
			r.addNumber(n, random.IntN(900))
			n++
			_, err := r.Commit(monday, store.Pressing)
			check(t, err)
		}
		r.commit()
		acknowledged = n
		out := waiting(r.Broker)
		out = out[:random.IntN(len(out)+1)]
		for _, m := range out {
			published[numberOf(t, m.Payload)] = true
		}
		r.Broker.Settle(len(out))
		r.commit()
		done, err := r.CompactPiece(monday, 1000)
		if check(t, err); done {
			compactions++
		}
	}
	check(t, r.Close(monday))
	if names := slices.Collect(maps.Keys(disk.Files())); len(names) != 1 {
		t.Errorf("left %v", names)
	}
}

func TestAFullDiskLosesNothingOnceThereIsRoom(t *testing.T) {
	disk := storetest.New(nil)
	r := start(t, disk, threes)
	r.addNumber(0, 5)
	r.commit()
	disk.SetFull(true)
	r.addNumber(1, 5)
	if _, err := r.Commit(monday, store.Everything); err == nil || r.Sync() == nil || r.Durable() || r.Compact(monday) == nil {
		t.Error("a full disk goes unnoticed")
	}
	if got := contents(t, disk.Files()); !slices.Equal(got, []int{0}) {
		t.Errorf("while full, the disk holds %v", got)
	}
	disk.SetFull(false)
	r.addNumber(2, 5)
	r.commit()
	if got := contents(t, disk.SyncedFiles()); !slices.Equal(got, []int{0, 1, 2}) {
		t.Errorf("the disk holds %v", got)
	}
}

func TestDiskUseFollowsTheLiveStateNotTheHistory(t *testing.T) {
	disk := storetest.New(nil)
	r := start(t, disk, threes)
	for n := range 200 { // 40 MB of history
		r.addNumber(n, 100_000)
		r.commit()
		r.Broker.Settle(len(waiting(r.Broker)))
		for r.commit(); r.WantsCompaction(); {
			check(t, r.Compact(monday))
		}
		if size := r.Size(); size > 5<<20 {
			t.Fatalf("after %d messages the log takes %d bytes", n, size)
		}
	}
	if got := contents(t, disk.Files()); !slices.Equal(got, []int{192, 193, 194, 195, 196, 197, 198, 199}) {
		t.Errorf("the disk holds %v", got)
	}
}

// FuzzOpen takes its input as a whole log, and as the content of a record with good checksums.
func FuzzOpen(f *testing.F) {
	log, ends := shortLog(f)
	f.Add(log)
	f.Add(log[len("weir-state 1\n")+16 : ends[0]])
	f.Add(format1Log(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, log := range [][]byte{data, store.LogOf(data)} {
			disk := storetest.New(map[string][]byte{logName: log})
			if _, err := open(t, disk); err != nil {
				if disk.Changes() > 0 {
					t.Fatalf("the files were changed before: %v", err)
				}
				continue
			}
			if again, err := open(t, disk); err != nil || again.Torn > 0 {
				t.Fatalf("what opened once does not open again: %v", err)
			}
		}
	})
}
