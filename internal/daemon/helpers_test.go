package daemon

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/hooks/auth"
	"github.com/mochi-mqtt/server/v2/listeners"
	"github.com/mochi-mqtt/server/v2/packets"
	"go.uber.org/goleak"

	"weir/config"
	"weir/internal/daemon/admin"
	"weir/internal/daemon/store/storetest"
	"weir/internal/dev/testbed"
)

const holdAll = "window: {length: 1000000, select: all}"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a daemon in this process, between an embedded broker and a disk in memory.
type rig struct {
	mochi.HookBase
	t       *testing.T
	address string
	client  *testbed.Client
	disk    *storetest.Disk
	log     testbed.Log
	source  admin.Source
	stop    func()
	hangups chan os.Signal
	files   chan string

	// acks counts the subscriber's acknowledgements.
	acks atomic.Int64

	mutex sync.Mutex
	heard []string
}

func (*rig) Provides(event byte) bool { return event == mochi.OnQosComplete }

func (r *rig) OnQosComplete(client *mochi.Client, _ packets.Packet) {
	if client.ID == "weir" {
		r.acks.Add(1)
	}
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, address: testbed.FreeAddress(), disk: storetest.New(nil)}
	server := mochi.New(&mochi.Options{Logger: slog.New(slog.DiscardHandler)})
	check(t, server.AddHook(new(auth.AllowHook), nil))
	check(t, server.AddHook(r, nil))
	check(t, server.AddListener(listeners.NewTCP(listeners.Config{ID: "test", Address: r.address})))
	check(t, server.Serve())
	t.Cleanup(func() { check(t, server.Close()) })
	var err error
	r.client, err = testbed.Dial(r.address, testbed.Login{ID: "test"}, func(m testbed.Message) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.heard = append(r.heard, m.Payload)
	})
	check(t, err)
	t.Cleanup(r.client.Close)
	check(t, r.client.Subscribe("out"))
	return r
}

// start runs a daemon with the settings, and one pipeline from in to out.
func (r *rig) start(settings, steps string) *rig {
	r.t.Helper()
	return r.run(settings + "\npipelines: [{name: p, from: in, steps: [" + steps + "], to: out}]")
}

func (r *rig) parse(configuration string) (*config.Config, error) {
	return config.Parse("test.yaml", []byte("broker.url: "+r.address+"\nbroker.client_id: weir\nhttp.listen: off\n"+configuration))
}

// reload returns once the daemon has dealt with the configuration.
func (r *rig) reload(configuration string) {
	r.hangups <- syscall.SIGHUP
	r.files <- configuration
	r.status()
}

func (r *rig) run(configuration string) *rig {
	r.t.Helper()
	cfg, err := r.parse(configuration)
	check(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	started, ended := make(chan admin.Source, 1), make(chan error, 1)
	var options Options
	r.hangups, r.files = make(chan os.Signal), make(chan string)
	options.Reloads, options.Load = r.hangups, func() (*config.Config, error) { return r.parse(<-r.files) }
	options.Log, options.Disk, options.Started = &r.log, r.disk, func(_ string, source admin.Source) { started <- source }
	go func() { ended <- Run(ctx, cfg, options) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		check(r.t, <-ended)
	})
	r.t.Cleanup(r.stop)
	r.source = <-started
	r.await("the subscription", func() bool { return r.status().Connections[0].Problem == "" })
	return r
}

func (r *rig) status() *admin.Status {
	status, err := r.source(r.t.Context())
	check(r.t, err)
	return status
}

func (r *rig) await(what string, condition func() bool) {
	r.t.Helper()
	if !testbed.Until(condition) {
		r.t.Fatalf("waited in vain for %s; the log says\n%s", what, &r.log)
	}
}

func (r *rig) awaitAcks(count int) {
	r.t.Helper()
	r.await("acknowledgements", func() bool { return r.acks.Load() == int64(count) })
}

func (r *rig) send(payloads ...string) {
	r.t.Helper()
	for _, payload := range payloads {
		r.client.Send(testbed.Message{Topic: "in", Payload: payload, QoS: 1})
	}
	check(r.t, r.client.Wait())
}

// expect checks all that has been published.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	r.await(strings.Join(want, ", "), func() bool {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		return slices.Equal(r.heard, want)
	})
}
