package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"weir/internal/dev/testbed"
)

// weir is a daemon with its own folder, which may be stopped and started again.
type weir struct {
	*testbed.Process
	t         *testing.T
	dir, http string
}

// on returns the configuration's line for a broker.
func on(address, version string) string {
	return fmt.Sprintf("broker: {url: %q, version: %s}\n", address, version)
}

// passOn is a pipeline with no step.
const passOn = "pipelines: [{name: p, from: in/#, to: 'out/{topic.1}'}]"

// newWeir returns a daemon that has not been started.
func newWeir(t *testing.T, config string) *weir {
	t.Helper()
	w := &weir{t: t, dir: t.TempDir(), http: testbed.FreeAddress()}
	w.configure(config)
	t.Cleanup(func() {
		if w.Process != nil {
			if w.kill(); t.Failed() {
				t.Logf("weir:\n%s", tail(w.Log.String()))
			}
		}
	})
	return w
}

// startWeir returns a daemon that is ready.
func startWeir(t *testing.T, config string) *weir {
	t.Helper()
	return newWeir(t, config).start().awaitReady()
}

func (w *weir) configure(config string) {
	w.t.Helper()
	check(w.t, os.WriteFile(filepath.Join(w.dir, "config.yaml"), []byte(config), 0o600))
}

func (w *weir) stateDir() string { return filepath.Join(w.dir, "weir-state") }

func (w *weir) command(args ...string) *exec.Cmd {
	check(w.t, dependOnSources())
	command := exec.Command(program, args...)
	command.Dir, command.Env = w.dir, append(os.Environ(), "WEIR_HTTP_LISTEN="+w.http, "GORACE=atexit_sleep_ms=0")
	return command
}

func (w *weir) start() *weir {
	w.t.Helper()
	var err error
	w.Process, err = testbed.Start(w.command("run"))
	check(w.t, err)
	return w
}

func (w *weir) kill() {
	w.t.Helper()
	w.Kill()
	if log := w.Log.String(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "goroutine ") || strings.Contains(log, password) {
		w.t.Errorf("the log shows a race, a panic or the password:\n%s", log)
	}
}

func (w *weir) stop() {
	w.t.Helper()
	if status := w.Stop(); status != 0 {
		w.t.Fatalf("exit status %d after SIGTERM", status)
	}
}

// reload returns once the daemon has taken or refused the configuration.
func (w *weir) reload(config string) {
	w.t.Helper()
	before := strings.Count(w.Log.String(), "reload")
	w.configure(config)
	w.Signal(syscall.SIGHUP)
	w.await("a reload", func() bool { return strings.Count(w.Log.String(), "reload") > before })
}

func (w *weir) await(what string, condition func() bool) *weir {
	w.t.Helper()
	if !testbed.Until(func() bool { return condition() || w.Exited() }) || (w.Exited() && !condition()) {
		w.t.Fatalf("waited in vain for %s", what)
	}
	return w
}

func (w *weir) awaitReady() *weir {
	w.t.Helper()
	return w.await("readiness", func() bool { status, _ := testbed.Get(w.http, "/-/ready"); return status == http.StatusOK })
}

func (w *weir) awaitNotReady(reason string) *weir {
	w.t.Helper()
	return w.await("503 "+reason, func() bool {
		status, body := testbed.Get(w.http, "/-/ready")
		return status == http.StatusServiceUnavailable && strings.Contains(body, reason)
	})
}

func (w *weir) awaitLog(text string) *weir {
	w.t.Helper()
	return w.await("the log to say "+text, func() bool { return strings.Contains(w.Log.String(), text) })
}

// expectNoLog fails if the log has said any of the texts so far.
func (w *weir) expectNoLog(texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		if strings.Contains(w.Log.String(), text) {
			w.t.Errorf("the log says %q", text)
		}
	}
}

func (w *weir) metric(prefix string) float64 { return testbed.Metric(w.http, "weir_"+prefix) }

func (w *weir) awaitMetric(prefix string, want int) *weir {
	w.t.Helper()
	return w.await(fmt.Sprint(prefix, " = ", want), func() bool { return w.metric(prefix) == float64(want) })
}
