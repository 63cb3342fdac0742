package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"weir/config"
	"weir/internal/daemon"
	"weir/internal/daemon/admin"
	"weir/internal/daemon/store/storetest"
	"weir/message/clock"
	"weir/mqttio"
	"weir/mqttio/packet"
)

const (
	// turnTime is what a turn takes beside the disk.
	turnTime = 30 * time.Microsecond
	// maxTurns in one run mean that Weir spins.
	maxTurns = 400_000
)

var epoch = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

// weir is the machine that runs the daemon, one process after another.
type weir struct {
	*run
	// settings are those in its file, and inForce those that it has read.
	settings, inForce settings
	disk              *storetest.Disk
	// skew is by how much the machine's clock is wrong, and stall how long its next sync takes.
	skew, stall time.Duration
	// removed has the files of a directory that has been taken away, until the process ends.
	removed map[string][]byte
	// session names the one that Weir's present client id has at the source.
	session string
	// staysFull outlasts any passing fault.
	diskIsFull, staysFull bool

	// loop is nil while no process runs.
	loop  *daemon.Loop
	links []*link
	log   strings.Builder
	// nextTurn is when the turn numbered alarm is due.
	nextTurn     time.Duration
	alarm, turns int
	// busy says that a call into the loop is under way. Woken and errands have come meanwhile.
	busy, woken bool
	errands     []func()
	stopping    bool
	// dying counts down the changes to the disk until the process ends, and is zero otherwise.
	dying      int
	losePower  bool
	logins     map[string][]time.Duration
	syncs      int
	reloadedAt time.Duration
	// onPublish, if set, sees each publish as it leaves.
	onPublish func(*packet.Packet)
	// afterTurn, if set, follows each turn that the process survives.
	afterTurn func()

	// What the checks have seen of it. lastRead is the bytes of input in the present turn.
	hasPaused bool
	// hasOldState says that undoRemoval has put back a state which does not know the latest output.
	hasOldState   bool
	pausesCounted uint64
	// cannotWrite says that the log's last word of the disk was a failure, and endedUnsaved that a process has ended so.
	cannotWrite, endedUnsaved                bool
	mostHeld, mostOutbox, mostRead, lastRead int64
}

// death ends a call into the loop, as a panic.
type death struct{}

func newWeir(r *run) *weir {
	w := &weir{run: r, settings: r.scenario.settings}
	w.insertDisk(nil)
	return w
}

func (w *weir) insertDisk(files map[string][]byte) {
	w.disk = storetest.New(files)
	w.setDiskFull(w.diskIsFull)
	w.disk.BeforeChange = func() {
		w.dying--
		if w.dying == 0 {
			panic(death{})
		}
		w.dying = max(0, w.dying)
	}
	w.disk.BeforeSync = func() {
		wait := w.scenario.syncTime + w.stall
		w.syncs, w.stall = w.syncs+1, 0
		w.runUntil(w.now + wait)
	}
}

// setDiskFull has another program take all the room, or give it back.
func (w *weir) setDiskFull(full bool) {
	w.diskIsFull = full
	if full || w.staysFull {
		w.disk.SetCapacity(0)
	} else {
		w.disk.SetCapacity(w.scenario.capacity)
	}
}

func (w *weir) parse() *config.Config {
	w.inForce = w.settings
	cfg, err := config.Parse("sim.yaml", []byte(w.settings.yaml()))
	if err != nil {
		w.failf("%v\n%s", err, w.settings.yaml())
	}
	return cfg
}

// Write takes the daemon's log.
func (w *weir) Write(line []byte) (int, error) {
	_, text, _ := strings.Cut(strings.TrimSpace(string(line)), "  ") // the time is this machine's
	w.log.WriteString(text + "\n")
	w.logf("LOG %s", text)
	if strings.Contains(text, "so input") || strings.Contains(text, "input goes on") || strings.Contains(text, "former") || strings.Contains(text, "stays away") {
		w.notePause()
	}
	switch { // as far as Weir is concerned, such a session is gone
	case !strings.Contains(text, "has changed since the last run"):
	case strings.Contains(text, w.uplink.name):
		w.uplink.forgetAll()
	default:
		w.source.forgetAll()
		w.session = ""
	}
	w.cannotWrite = (w.cannotWrite || strings.Contains(text, "is the disk full?")) && !strings.Contains(text, "can be written again")
	return len(line), nil
}

func (w *weir) start() {
	if w.loop != nil || w.busy {
		return
	}
	w.logf("Weir starts")
	w.logins, w.stopping = map[string][]time.Duration{}, false
	w.call(func() {
		var err error
		w.loop, err = daemon.NewLoop(w.parse(), daemon.World{
			Log: w, Disk: w.disk, Dial: w.dial, Scale: w.scenario.scale,
			Clock:            clock.Source{Elapsed: func() time.Duration { return w.now }, Wall: func() time.Time { return epoch.Add(w.now + w.skew) }},
			ConfirmsPromptly: true,
			RandomText:       func() string { return fmt.Sprintf("%012d", w.random.Uint32()) },
		})
		if err != nil {
			w.failf("Weir does not start: %v", err)
		}
	})
	w.wake()
}

func (w *weir) dial(to mqttio.Broker, _ func() clock.Steady) mqttio.Link {
	b := w.source
	if to.Address.Host == w.uplink.name {
		b = w.uplink
	}
	l := b.dial(w, to.ClientID, to.MQTT5)
	w.links = append(slices.DeleteFunc(w.links, func(l *link) bool { return l.closed }), l)
	return l
}

// call runs the daemon's code. Time passes in it whenever it syncs.
func (w *weir) call(do func()) {
	w.busy = true
	defer func() {
		w.busy = false
		switch cause := recover(); cause {
		case nil:
		case death{}:
			w.die()
		default:
			panic(cause)
		}
	}()
	do()
}

func (w *weir) wake() { w.wakeBy(w.now + turnTime) }

func (w *weir) wakeBy(at time.Duration) {
	w.woken = true
	if w.busy || w.loop == nil || (w.nextTurn != 0 && w.nextTurn <= at) {
		return
	}
	w.alarm, w.nextTurn = w.alarm+1, at
	alarm := w.alarm
	w.at(at, func() {
		if alarm == w.alarm && w.loop != nil {
			w.turn()
		}
	})
}

func (w *weir) turn() {
	w.turns++
	if w.turns > maxTurns {
		w.failf("Weir spins")
	}
	w.nextTurn, w.woken, w.mostRead, w.lastRead = 0, false, max(w.mostRead, w.lastRead), 0
	wait := time.Duration(0)
	w.call(func() {
		errands := w.errands
		w.errands = nil
		for _, errand := range errands {
			errand()
		}
		wait = w.loop.Turn().Sub(w.loop.Now())
		if w.loop.Stopped() {
			w.finishStop()
		}
	})
	if w.loop != nil && w.afterTurn != nil {
		w.afterTurn()
	}
	switch {
	case w.loop == nil:
	case w.dying > 0 && w.random.IntN(4) == 0:
		w.die()
	case w.woken || wait <= turnTime:
		w.wake()
	default:
		w.checkRest(wait)
		w.wakeBy(w.now + min(wait, time.Hour))
	}
}

// errand has the loop do something between two turns.
func (w *weir) errand(do func()) {
	if w.loop != nil || w.busy {
		w.errands = append(w.errands, do)
		w.wake()
	}
}

func (w *weir) reload() {
	w.errand(func() {
		w.logf("Weir reloads")
		w.reloadedAt = w.now
		w.loop.Reload(w.parse(), nil)
	})
}

func (w *weir) stop() {
	if w.loop != nil && !w.stopping {
		w.stopping = true
		w.errand(w.loop.Stop)
	}
}

func (w *weir) finishStop() {
	if err := w.loop.Close(); err != nil {
		w.logf("the stop fails: %v", err)
	}
	w.end()
}

// kill ends the process within its next few changes to the disk, or between two turns.
func (w *weir) kill(losePower bool) {
	if w.loop == nil && !w.busy {
		return
	}
	w.dying, w.losePower = 1+w.random.IntN(4), losePower
	if !w.busy && w.random.IntN(2) == 0 {
		w.die()
	}
	w.wake()
}

func (w *weir) die() {
	w.logf("Weir dies%s", word(w.losePower, " in a power cut"))
	for _, l := range w.links {
		if w.losePower {
			l.cut(false, false)
		}
	}
	if w.losePower {
		survival := w.random.IntN(3)
		w.insertDisk(w.disk.FilesAfterPowerCut(func() bool { return w.random.IntN(2) < survival }))
	}
	w.end()
}

func (w *weir) end() {
	for _, l := range w.links {
		if !l.closed {
			l.Close()
		}
	}
	w.loop, w.links, w.errands, w.nextTurn, w.dying = nil, nil, nil, 0, 0
	w.endedUnsaved, w.cannotWrite = w.endedUnsaved || w.cannotWrite || w.diskIsFull, false
	w.alarm++
	w.undoRemoval()
	w.ended()
}

func (w *weir) waitsForDisk() bool { return w.busy }

// status is nil unless a process runs, and is between two turns.
func (w *weir) status() *admin.Status {
	if w.loop == nil || w.busy {
		return nil
	}
	return w.loop.Status()
}

func (w *weir) received(l *link, p *packet.Packet) {
	w.lastRead += p.SizeInOutbox()
	if p.Kind == packet.Publish && p.QoS > 0 && !slices.ContainsFunc(l.owed, func(o owed) bool { return o.id == p.ID }) {
		l.owed = append(l.owed, owed{p.ID, p.Size(), w.now})
	}
}

func (w *weir) sent(l *link, p *packet.Packet) {
	switch p.Kind {
	case packet.PublishAck:
		l.owed = slices.DeleteFunc(l.owed, func(o owed) bool { return o.id == p.ID })
	case packet.Disconnect:
		l.disconnected = true
		if len(l.owed) > 0 && w.now-w.reloadedAt >= 5*time.Second && w.now-w.reloadedAt < 6*time.Second { // Weir was far behind, and takes those twice
			w.notePause()
		}
	case packet.Connect:
		w.checkLogin(p.Login.ClientID)
		if (w.inForce.clientID == "" || w.inForce.clientID == p.Login.ClientID) &&
			l.broker == w.source && !strings.HasSuffix(p.Login.ClientID, "-out") {
			w.session = l.broker.sessionName(&p.Login)
		}
	case packet.Publish:
		if w.onPublish != nil {
			w.onPublish(p)
		}
		if p.QoS == 0 && l.hungUp {
			w.ledger.sentOnce(&p.Incoming)
		}
	default:
	}
}
