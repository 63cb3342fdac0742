package store_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
	"weir/message"
)

func TestAFullDiskLosesNothingOnceThereIsRoom(t *testing.T) {
	disk := storetest.New(nil)
	r := start(t, disk, threes, usual)
	r.addNumber(0, 5)
	r.commit()
	disk.SetFull(true)
	r.addNumber(1, 5)
	if err := r.Commit(monday, store.Everything); err == nil || r.Sync() == nil || r.Durable() {
		t.Error("a full disk goes unnoticed")
	}
	disk.SetFull(false)
	if got := contents(t, disk.SyncedFiles()); !slices.Equal(got, []int{0}) {
		t.Errorf("while full, the disk holds %v", got)
	}
	r.addNumber(2, 5)
	r.commit()
	if got := contents(t, disk.SyncedFiles()); !slices.Equal(got, []int{0, 1, 2}) {
		t.Errorf("the disk holds %v", got)
	}
}

func TestANewDirectoryOnAFullDiskWaitsForRoom(t *testing.T) {
	disk := storetest.New(nil)
	disk.SetCapacity(0)
	r := start(t, disk, threes, usual)
	r.addNumber(0, 5)
	if err := r.Commit(monday, store.Required); !errors.Is(err, syscall.ENOSPC) || r.Durable() {
		t.Errorf("a commit gives %v", err)
	}
	disk.SetCapacity(1 << 20)
	r.tidy()
	if got := contents(t, disk.SyncedFiles()); !r.Durable() || !slices.Equal(got, []int{0}) {
		t.Errorf("the disk holds %v", got)
	}
}

// works does what the daemon does while a sync fails, and reports whether it can take input.
func (r *rig) works() bool {
	_ = r.Commit(monday, store.Required)
	for range 3 {
		_ = r.Tidy(monday)
	}
	return r.Sync() == nil
}

func TestADiskFilledByAnOutageFreesUpAsTheOutboxDrains(t *testing.T) {
	const size = 5000
	for _, capacity := range []int64{512 << 10, 2 << 20, 8 << 20} {
		disk := storetest.New(nil)
		disk.SetCapacity(capacity)
		r := start(t, disk, passAll, usual)
		acknowledged := -1
		for ; r.works(); acknowledged++ {
			r.addNumber(acknowledged+1, size)
		}
		if int64(acknowledged*size) < capacity/4 {
			t.Errorf("a disk of %d bytes took only %d messages", capacity, acknowledged)
		}
		// Weir is killed while the disk is still full, after a little has been published.
		published := r.publish(3)
		r.works()
		disk = storetest.New(disk.Files())
		disk.SetCapacity(capacity)
		for r = start(t, disk, passAll, usual); r.OutboxMessages() > 0; r.works() {
			published = append(published, r.publish(50)...)
		}
		if len(published) < acknowledged || !slices.Equal(published, run(0, len(published))) {
			t.Errorf("of %d messages, these were published: %v", acknowledged, published)
		}
		r.addNumber(0, size)
		if damage := r.realDamage(); !r.works() || disk.Free() < capacity/2 || len(damage) > 0 {
			t.Errorf("of %d bytes, %d are free after the outbox has drained: %v %v", capacity, disk.Free(), r.Sync(), damage)
		}
	}
}

// burst adds output of about so many bytes, in one commit.
func (r *rig) burst(bytes int) {
	const size = 5000
	for range bytes / size {
		r.out.Add(0, message.Outgoing{Message: message.Message{Topic: "out", Payload: fmt.Sprint("0 ", strings.Repeat("x", size))}})
	}
}

func TestABurstNeverTakesTheRoomThatFreesTheDiskAgain(t *testing.T) {
	const capacity = 500 << 10
	endings := map[string]func(*rig, *storetest.Disk) *rig{
		"in a compaction": func(r *rig, _ *storetest.Disk) *rig { return r },
		"at a stop": func(r *rig, disk *storetest.Disk) *rig {
			_ = r.Close(monday) // it may well lack the room
			return start(t, disk, threes, small)
		},
	}
	for name, end := range endings {
		for bytes := 300 << 10; bytes < capacity; bytes += 10 << 10 {
			disk := storetest.New(nil)
			disk.SetCapacity(capacity)
			r := start(t, disk, threes, small)
			for n := 0; disk.File("state.new") == nil; n++ { // until a compaction is under way
				r.addNumber(n, 5000)
				r.publish(3)
				r.commit()
				check(t, r.Tidy(monday))
			}
			r.burst(bytes)
			r = end(r, disk)
			for range 10 {
				r.works()
			}
			if size := len(disk.File(logName)); size > capacity-64<<10 {
				t.Errorf("after %d bytes %s, the log takes %d", bytes, name, size)
			}
			for r.OutboxMessages() > 0 {
				r.publish(10)
				r.works()
			}
			for range 10 {
				r.works()
			}
			if r.addNumber(0, 5000); !r.works() {
				t.Errorf("after %d bytes %s: %v", bytes, name, r.Sync())
			}
		}
	}
}

func TestADiskSmallerThanTheLogsSlackNeverFills(t *testing.T) {
	disk := storetest.New(nil)
	disk.SetCapacity(600 << 10)
	r := start(t, disk, threes, usual)
	for n := range 600 {
		if r.addNumber(n, 5000); !r.works() {
			t.Fatalf("message %d: %v", n, r.Sync())
		}
		r.publish(3)
	}
}

func TestDiskUseFollowsTheLiveStateNotTheHistory(t *testing.T) {
	disk := storetest.New(nil)
	r := start(t, disk, threes, usual)
	for n := range 200 { // 40 MB of history
		r.addNumber(n, 100_000)
		r.commit()
		r.publish(3)
		if r.tidy(); r.Size() > 5<<20 {
			t.Fatalf("after %d messages the state takes %d bytes", n, r.Size())
		}
	}
	check(t, r.Close(monday))
	if got := contents(t, disk.Files()); !slices.Equal(got, run(192, 200)) {
		t.Errorf("the disk holds %v", got)
	}
}

// meter counts what a disk is asked to do.
type meter struct {
	*storetest.Disk
	syncs, bytesRead, pagesWritten int
}

type meteredFile struct {
	store.File
	meter *meter
	dirty map[int64]bool
}

func (m *meter) Open(name string) (store.File, error) {
	file, err := m.Disk.Open(name)
	return meteredFile{file, m, map[int64]bool{}}, err
}

func (f meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	f.meter.bytesRead += len(p)
	return f.File.ReadAt(p, offset)
}

func (f meteredFile) WriteAt(p []byte, offset int64) (int, error) {
	for page := offset / 4096; page*4096 < offset+int64(len(p)); page++ {
		f.dirty[page] = true
	}
	return f.File.WriteAt(p, offset)
}

func (f meteredFile) Sync() error {
	f.meter.syncs++
	f.meter.pagesWritten += len(f.dirty)
	clear(f.dirty)
	return f.File.Sync()
}

func TestStateAndOutputShareOneSyncOfAPageOrTwo(t *testing.T) {
	disk := &meter{Disk: storetest.New(nil)}
	r := start(t, disk, threes, usual)
	disk.syncs, disk.pagesWritten = 0, 0
	const commits = 300
	for n := range commits {
		r.addNumber(n, 120)
		r.commit()
		r.publish(3)
		r.tidy()
	}
	if disk.syncs != commits || disk.pagesWritten > commits*3/2 {
		t.Errorf("%d commits took %d syncs and %d pages", commits, disk.syncs, disk.pagesWritten)
	}
}

func TestAStartReadsNoSegment(t *testing.T) {
	const count = 1000
	files := backlog(t, count, small)
	disk := &meter{Disk: storetest.New(files)}
	if r := start(t, disk, passAll, small); r.OutboxMessages() != count || disk.bytesRead > 2*len(files[logName]) || len(files[logName]) > 100<<10 {
		t.Errorf("%d messages wait, and the start read %d bytes", r.OutboxMessages(), disk.bytesRead)
	}
}
