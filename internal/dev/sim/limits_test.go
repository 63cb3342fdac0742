package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/message"
)

// mostAtOnce is what one turn may add to the outbox, and one write may have: a segment for each lane, and a piece.
const mostAtOnce = 6 << 20

// watchTurns fails the run once a turn does more than that, and returns the most that the outboxes come to hold.
func (r *run) watchTurns() (most *int64) {
	var before int64
	most = new(int64)
	r.weir.afterTurn = func() {
		var bytes int64
		for _, o := range r.status().Outboxes {
			bytes += o.Bytes
		}
		r.expect(bytes-before <= mostAtOnce, "one turn has added %d bytes of output", bytes-before)
		r.expect(r.weir.disk.LargestWrite() <= mostAtOnce, "one write has had %d bytes", r.weir.disk.LargestWrite())
		before, *most = bytes, max(*most, bytes)
	}
	return most
}

func TestALongQueueIsReleasedAndStoredAPieceAtATime(t *testing.T) {
	const count, size = 150, 100_000
	for hold, release := range map[string]func(r *run){
		"throttle: {interval: 1h, mode: queue}": func(r *run) { r.weir.settings.heldLimit = 1 << 20; r.weir.reload() },
		"window: {time: 1h, select: all}":       func(r *run) { r.weir.settings.hold = ""; r.weir.reload() },
		"delay: 10m":                            func(r *run) { r.whileStopped(func() { r.pass(time.Hour) }) },
		"window: {time: 1m, select: all}":       func(*run) {},
	} {
		for _, crash := range []bool{false, true} {
			script(t, passing(func(s *scenario) { s.settings.hold = hold }), func(r *run) {
				r.watchTurns()
				r.stream(plain, 1, count, time.Millisecond, size)
				r.pass(time.Second)
				release(r)
				if crash {
					r.await(time.Minute, func() bool { return r.ledger.readings[10].delivered > 0 })
					r.weir.kill(true)
					r.injected = append(r.injected, fault{name: "power cut"})
				}
				r.awaitDelivery(2*time.Minute, func(m *reading) bool { return m.serial < count-10 })
				r.checkOrder("in/plain/0", r.ledger.output["out/plain/0"])
			})
		}
	}
}

func TestCopiesWaitForRoomInTheOutbox(t *testing.T) {
	for steps, copies := range map[string]int{"repeat: {count: 2000}": 2000, "repeat: {count: 2000, pause: 1ms}": 2000, "repeat: {count: 40}, repeat: {count: 50}": 2000} {
		s := withPipelines(fmt.Sprintf("[{name: p, from: in, steps: [%s], to: out}]", steps))
		s.settings.uplink, s.settings.outboxLimit = true, 1<<20
		script(t, s, func(r *run) {
			most, end := r.watchTurns(), r.uplink.goDown()
			r.say("in", strings.Repeat("x", 10_000), 1)
			r.pass(time.Minute)
			r.whileStopped(func() {})
			end()
			r.pass(time.Minute)
			r.expect(*most < 2<<20 && len(r.ledger.others["out"]) == copies, "%s: %d copies, and up to %d bytes in the outbox", steps, len(r.ledger.others["out"]), *most)
		})
	}
}

func TestWithoutItsDirectoryWeirStoresAllAnewBeforeItAcknowledges(t *testing.T) {
	script(t, passing(func(s *scenario) { s.settings.hold = "window: {time: 1m, select: all}" }), func(r *run) {
		r.stream(plain, 2, 250, time.Millisecond, 0)
		r.weir.disk.LoseAll()
		r.stream(plain, 2, 250, time.Millisecond, 0)
		r.weir.insertDisk(r.weir.disk.SyncedFiles())
		r.weir.end()
		r.awaitDelivery(2*time.Minute, everyReading)
		r.expectLog("no waiting message is lost")
	})
}

func TestASegmentThatIsBeingReadOutlastsItsFile(t *testing.T) {
	script(t, overUplink(), func(r *run) {
		end := r.uplink.goDown()
		r.stream(plain, 1, 150, 10*time.Millisecond, 10_000)
		r.uplink.bandwidth = 100_000
		end()
		r.await(time.Minute, func() bool { return r.ledger.readings[0].delivered > 0 })
		r.weir.disk.LoseAll()
		r.weir.errand(r.weir.checkState)
		r.pass(time.Second)
		r.weir.end()
		r.awaitDelivery(time.Minute, everyReading)
	})
}

func TestAMissingSegmentCostsOnlyItsMessages(t *testing.T) {
	for _, parked := range []bool{false, true} {
		script(t, overUplink(), func(r *run) {
			end := r.uplink.goDown
			if parked {
				end = func() func() { return r.uplink.refuseWith(0x87, func(*message.Incoming) bool { return true }) }
			}
			allow := end()
			r.stream(plain, 1, 500, 10*time.Millisecond, 10_000)
			names, _ := r.weir.disk.Names()
			segments := slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "outbox-") })
			r.weir.disk.Lose(segments[1])
			r.weir.errand(r.weir.checkState)
			r.pass(time.Second)
			left := r.waitingOutput()
			r.expect(left > 350 && left < 500, "%d messages wait", left)
			r.expectLog(fmt.Sprint(500-left, " waiting messages are lost"))
			r.whileStopped(func() {})
			allow()
			r.pass(3 * time.Minute)
			r.expect(len(r.ledger.output["out/plain/0"]) == left && r.waitingOutput() == 0, "%d of %d have come out", len(r.ledger.output["out/plain/0"]), left)
			r.expect(strings.Count(r.weir.log.String(), "are lost") == 1, "the loss is told twice")
		})
	}
}
