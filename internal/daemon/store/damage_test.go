package store_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"weir/internal/daemon/store"
	"weir/internal/daemon/store/storetest"
)

// backlog returns the files of a Weir that was killed with count messages waiting, all acknowledged.
func backlog(tb testing.TB, count, size int) map[string][]byte {
	disk := storetest.New(nil)
	r := start(tb, disk, passAll, size)
	r.SetSession(store.Session{ClientID: "id"})
	for n := range count {
		r.addNumber(n, 200)
		r.addReceipt(uint16(n))
		r.commit()
		r.tidy()
	}
	return disk.Files()
}

func with(files map[string][]byte, name string, change func(data []byte) []byte) map[string][]byte {
	files = maps.Clone(files)
	files[name] = change(slices.Clone(files[name]))
	return files
}

// checkReport opens damaged files that held count messages. It checks that the report is
// true, that a copy is kept, and that the next start has nothing to add.
func checkReport(t *testing.T, files map[string][]byte, name string, count int) (r *rig, lost int) {
	t.Helper()
	disk := storetest.New(files)
	r = start(t, disk, passAll, small)
	afterStart := disk.Files()
	damage := r.TakeDamage()
	found := r.all()
	damage = append(damage, r.TakeDamage()...)
	if lost = count - len(found); len(damage) != 1 || damage[0].Torn || damage[0].Messages != lost || damage[0].File != name {
		t.Fatalf("%d messages are lost, and the report is %v", lost, damage)
	}
	r.tidy()
	if len(files[name]) > 0 && !bytes.Equal(disk.Files()[damage[0].Copy], files[name]) {
		t.Fatalf("there is no copy: %v", damage)
	}
	again := start(t, storetest.New(afterStart), passAll, small)
	if damage := again.TakeDamage(); len(damage) > 0 || !slices.Equal(again.all(), found) {
		t.Fatalf("the next start differs, and reports %v", damage)
	}
	return r, lost
}

func TestAFlippedBitInAnyFileCostsOneMessageAtMost(t *testing.T) {
	const count = 20
	files, losses := backlog(t, count, small), 0
	if len(segmentsIn(files)) == 0 {
		t.Fatal("there is no segment")
	}
	for name, data := range files {
		for at := 0; at < len(bytes.TrimRight(data, ".")); at += 29 {
			r, lost := checkReport(t, with(files, name, func(data []byte) []byte { data[at] ^= 0x40; return data }), name, count)
			if losses += lost; lost > 1 || r.Session().ClientID != "id" {
				t.Fatalf("byte %d of %s costs %d messages, and leaves the session %v", at, name, lost, r.Session())
			}
			if name == logName && len(r.receipts()) > 0 {
				t.Fatalf("byte %d leaves receipts whose effects may be lost", at)
			}
		}
	}
	if losses == 0 {
		t.Error("no flip hit a message")
	}
}

func TestALostEndIsNeverTakenForAnUnfinishedWrite(t *testing.T) {
	const count = 100
	logOnly, filed := backlog(t, count, usual), backlog(t, count, small)
	segment := segmentsIn(filed)[1]
	for name, spoil := range map[string]func(data []byte, half int) []byte{
		"zeros":   func(data []byte, half int) []byte { clear(data[half:]); return data },
		"noise":   func(data []byte, half int) []byte { _, _ = rand.NewChaCha8([32]byte{}).Read(data[half:]); return data },
		"cut":     func(data []byte, half int) []byte { return data[:half] },
		"emptied": func([]byte, int) []byte { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			change := func(data []byte) []byte { return spoil(data, len(bytes.TrimRight(data, "."))/2) }
			if _, lost := checkReport(t, with(logOnly, logName, change), logName, count); lost < 45 || (lost > 55 && name != "emptied") {
				t.Errorf("half of the log costs %d messages", lost)
			}
			if _, lost := checkReport(t, with(filed, segment, change), segment, count); lost < 7 || lost > 16 {
				t.Errorf("half of a segment costs %d messages", lost)
			}
		})
	}
}

func TestWithoutABookmarkAnUnreadableEndCountsAsDamage(t *testing.T) {
	files := with(backlog(t, 20, usual), logName, func(data []byte) []byte { clear(data[3000:]); return data })
	delete(files, "bookmark")
	damage := start(t, storetest.New(files), passAll, usual).realDamage()
	if len(damage) != 2 || !strings.Contains(damage[1].String(), "may include acknowledged messages") {
		t.Errorf("the report is %v", damage)
	}
}

func TestAMissingSegmentIsReportedOnce(t *testing.T) {
	files := backlog(t, 100, small)
	delete(files, segmentsIn(files)[2])
	if _, lost := checkReport(t, files, "", 100); lost != 16 {
		t.Errorf("%d messages are lost", lost)
	}
}

func TestDamageCostsOnlyTheGroupsInItsRecord(t *testing.T) {
	const groups, size = 500, 100
	disk := storetest.New(nil)
	r := start(t, disk, threes, usual)
	for n := range groups {
		r.add(fmt.Sprint("in/", n), fmt.Sprint(n, " ", strings.Repeat("x", size)))
	}
	r.commit()
	for at := int64(0); at < r.Size(); at += at + 50 {
		files := with(disk.Files(), logName, func(data []byte) []byte { data[at] ^= 1; return data })
		damaged := start(t, storetest.New(files), threes, usual)
		if held, damage := len(damaged.all()), damaged.realDamage(); held < groups-2048/size || len(damage) != 1 {
			t.Errorf("after a flip in byte %d, %d of %d are still held, and the report is %v", at, held, groups, damage)
		}
	}
}

func TestEveryStepRunsOnAfterDamageToAnOlderFormat(t *testing.T) {
	config, err := os.ReadFile("testdata/format2/config.yaml")
	check(t, err)
	for _, files := range []map[string][]byte{{logName: format1Log(t)}, fixtureFiles(t, "format2")} {
		for at := 20; at < len(files[logName]); at += len(files[logName]) / 60 {
			disk := storetest.New(with(files, logName, func(data []byte) []byte { data[at] ^= 1; return data }))
			r := start(t, disk, string(config), small)
			if o := r.afterFixture(); len(o.damage) != 1 || len(o.lanes[store.Broker]) == 0 {
				t.Fatalf("a flip in byte %d is reported as %v", at, o.damage)
			}
			check(t, r.Close(second(7200)))
			if damage := start(t, disk, string(config), small).TakeDamage(); len(damage) > 0 {
				t.Fatalf("after a flip in byte %d, the next start reports %v", at, damage)
			}
		}
	}
}

// faultyDisk has a bad sector in each segment, or cannot open one.
type faultyDisk struct {
	*storetest.Disk
	openFailure error
}

type badSector struct{ store.File }

func (d *faultyDisk) Open(name string) (store.File, error) {
	file, err := d.Disk.Open(name)
	if strings.HasPrefix(name, "outbox-") {
		return badSector{file}, d.openFailure
	}
	return file, err
}

func (f badSector) ReadAt(p []byte, offset int64) (int, error) {
	if offset <= 5000 && offset+int64(len(p)) > 5000 {
		return 0, syscall.EIO
	}
	return f.File.ReadAt(p, offset)
}

func TestABadSectorIsDamageAndAnyOtherFailureIsWaitedOut(t *testing.T) {
	const count = 100
	disk := &faultyDisk{storetest.New(backlog(t, count, 4*small)), syscall.EMFILE}
	r := start(t, disk, passAll, usual)
	if got := r.publish(count); len(got) > 0 || r.TakeReadFailure() == nil || r.OutboxMessages() != count {
		t.Fatalf("a segment that cannot be opened is passed over: %v", got)
	}
	disk.openFailure = nil
	got, damage := r.publish(count), r.TakeDamage()
	if len(damage) != 1 || damage[0].Messages != count-len(got) || len(got) < count-20 || r.OutboxMessages() > 0 {
		t.Errorf("%d messages came out, and the report is %v", len(got), damage)
	}
}
