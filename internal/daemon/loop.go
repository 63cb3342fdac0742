package daemon

import (
	"cmp"
	"io"
	"time"

	"go.uber.org/zap"

	"weir/config"
	"weir/internal/daemon/store"
	"weir/internal/daemon/watch"
	"weir/message"
	"weir/message/clock"
	"weir/mqttio"
	"weir/mqttio/inbound"
	"weir/processor"
)

// World is all that a Loop reaches outside itself.
type World struct {
	Version string
	Log     io.Writer
	Clock   clock.Source
	// Disk is not used with state.enabled false.
	Disk store.Disk
	// Dial starts a link, which keeps message expiry in the time that now gives.
	Dial func(broker mqttio.Broker, now func() clock.Steady) mqttio.Link
	// ConfirmsPromptly says whether those links allow acknowledgements to wait.
	ConfirmsPromptly bool
	// RandomText gives at least 12 letters and digits, for a client id.
	RandomText func() string
	Scale      Scale
}

// CheckStateEvery keeps the promise of noticing within a second.
const CheckStateEvery = 900 * time.Millisecond

// piece is how many bytes of messages the engine handles before their output must be stored.
const piece = 256 << 10

// Scale shrinks Weir's fixed sizes, so that a short simulation reaches them. Zero leaves a size as it is.
type Scale struct {
	Store                          store.Sizes
	InputMemory, EchoWindow, Piece int
}

// Loop is the daemon, for one goroutine. Its caller takes a Turn after each other call, whenever a link
// has news, and when the last one said. Once it has Stopped, the caller calls Close.
type Loop struct {
	world  World
	config *config.Config
	log    *logger
	clock  *clock.System
	engine *processor.Engine
	store  *store.Store
	watch  *watch.Server // may be nil

	brokers  *brokers
	outboxes *outboxes
	saver    *saver
	board    *board
	troubles troubles
	returns  returns
	spending spending
	stop     stop

	// readAgain is when to retry an outbox that could not be read.
	lastTurn, readAgain clock.Steady
	started, loaded     time.Time
	reloadFailed        bool
	// releasedCommand says that a step has let go of one at QoS 0 since the last turn's output.
	releasedCommand bool
}

// NewLoop opens the state, and puts cfg in force.
func NewLoop(cfg *config.Config, world World) (d *Loop, err error) {
	d = &Loop{
		world: world, log: newLogger(world.Log, cfg.Log), started: world.Clock.Wall(), store: store.InMemory(), stop: stop{deadline: clock.Never},
		engine: processor.New(processor.Options{Durable: cfg.State.Enabled, Live: true, Piece: cmp.Or(world.Scale.Piece, piece), Expected: cfg.Pipelines}),
	}
	var inboxes [len(message.Sides)]*inbound.Inbox
	var evidence [len(message.Sides)]store.Evidence
	for side := range inboxes {
		inboxes[side] = inbound.New(cmp.Or(world.Scale.InputMemory, inbound.DefaultMemory))
		evidence[side] = &inboxes[side].Suspects
	}
	if cfg.State.Enabled {
		d.store, err = store.Open(store.Options{Disk: world.Disk, State: d.engine, Evidence: evidence, Wall: world.Clock.Wall, Sizes: world.Scale.Store})
		if err != nil {
			return nil, err
		}
	}
	d.log.Info("starting", zap.String("version", world.Version), zap.Int("pipelines", len(cfg.Pipelines)))
	d.clock = clock.NewSystem(d.store.Saved, world.Clock)
	d.engine.SetSubscribed(d.Now(), false)

	session := d.store.Session()
	d.brokers = newBrokers(d, inboxes)
	d.outboxes = newOutboxes(d.brokers, session.Uplink, d.log)
	d.saver = newSaver(d.store, d.engine, d.brokers.sides[:], d.clock, d.log)
	for _, s := range d.brokers.sides {
		d.engine.StopListening(s.name, d.store.Saved.Steady)
		s.echoes = newEchoes(s, cmp.Or(world.Scale.EchoWindow, echoWindow), newRepeats(session.ClientID != "" && !session.NothingToRepeat))
		s.pressure = pressure{echoes: &s.echoes, saver: d.saver, engine: d.engine, log: d.log}
	}
	d.board = newBoard(&d.saver.disk)
	d.spending.Loop = d
	d.configure(cfg)
	d.updatePressure(d.Now())
	return d, nil
}

// Now returns the time that Turn answers in.
func (d *Loop) Now() clock.Steady { return d.clock.Steady() }

// CheckState stores anew what has been removed from the state directory. It is due each CheckStateEvery.
func (d *Loop) CheckState() { d.saver.replaceMissing(d.clock.Now()) }
