package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/config"
	"weir/message/form"
)

const minimal = "pipelines: [{name: p, from: in, to: out}]\n"

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("c.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\nin\n%s", err, text)
	}
	return cfg
}

// load reads config.yaml from a folder of files, as the daemon would.
func load(t *testing.T, files map[string]string) (cfg *config.Config, dir string, err error) {
	t.Helper()
	dir = t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cfg, err = config.Load(filepath.Join(dir, "config.yaml"))
	return cfg, dir, err
}

func TestDefaults(t *testing.T) {
	cfg := parse(t, minimal+"limits: {held: 256MiB}") // whose default follows the machine
	got := fmt.Sprint(cfg.Broker.Address, cfg.Broker.MQTT5, cfg.OutputBroker, cfg.State, " ", cfg.HTTPListen, " ", cfg.Log, cfg.Limits, cfg.Pipelines[0].QoS)
	if want := "tcp://localhost:1883 false <nil> {true weir-state 0s} 127.0.0.1:9347 {info false} {1048576 1000000 268435456 268435456} 1"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBrokerURLs(t *testing.T) {
	for text, want := range map[string]string{
		"pi": "tcp://pi:1883", "pi:1884": "tcp://pi:1884", "::1": "tcp://[::1]:1883", "MQTT://Pi": "tcp://pi:1883",
		"ssl://pi": "mqtts://pi:8883", "tls://pi:1": "mqtts://pi:1", "ws://pi/mqtt": "ws://pi:80/mqtt", "wss://me:pw@pi/m?token=pw": "wss://pi:443/m",
	} {
		if got := parse(t, fmt.Sprintf("broker: {url: %q}\n", text)+minimal).Broker.Address.String(); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func TestIntervals(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"interval: 250ms": 250 * time.Millisecond, "interval: 1h30m": 90 * time.Minute, "interval: 1.5d": 36 * time.Hour, "interval: 1D 2H": 26 * time.Hour,
		"rate: 5/minute": 12 * time.Second, "rate: 0.5/Second": 2 * time.Second, "rate: 3/second": 333333334, "rate: 2/day": 12 * time.Hour,
	} {
		if got := parse(t, withStep("throttle: {"+text+"}")).Pipelines[0].Steps[0].Describe(); !strings.HasSuffix(got, " for "+form.FormatDuration(want)) {
			t.Errorf("%s is %v, want %v", text, got, want)
		}
	}
}

func TestTheEnvironmentBeatsTheFile(t *testing.T) {
	for name, value := range map[string]string{
		"WEIR_BROKER_URL": "elsewhere", "WEIR_BROKER_PASSWORD": "0123", "WEIR_OUTPUT_BROKER_TLS_ALPN": "mqtt", "WEIR_OUTPUT_BROKER_URL": "mqtts://cloud",
		"WEIR_LIMITS_GROUPS": "7", "WEIR_STATE_DIR": "here", "WEIR_UNKNOWN": "ignored",
	} {
		t.Setenv(name, value)
	}
	cfg, dir, err := load(t, map[string]string{"config.yaml": "broker: {url: pi, username: me, password_file: absent}\n" + minimal})
	if err != nil {
		t.Fatal(err)
	}
	if b := cfg.Broker; b.Address.Host != "elsewhere" || b.Password != "0123" || cfg.Limits.Groups != 7 || cfg.State.Dir != filepath.Join(dir, "here") ||
		cfg.OutputBroker.TLS.ALPN != "mqtt" || cfg.OutputBroker.Username != "" {
		t.Errorf("%+v, and %+v", cfg, cfg.OutputBroker)
	}
	t.Setenv("WEIR_BROKER_KEEPALIVE", "30")
	if _, _, err := load(t, map[string]string{"config.yaml": minimal}); err == nil || !strings.Contains(err.Error(), "WEIR_BROKER_KEEPALIVE: broker.keepalive: 30 has no unit") {
		t.Error(err)
	}
}

func TestAPasswordStaysAsTyped(t *testing.T) {
	for setting, want := range map[string]config.Secret{"password: 0123": "0123", "password: 1e3": "1e3", "password: No": "No", "password_file: secret": " two words "} {
		cfg, _, err := load(t, map[string]string{"config.yaml": "broker: {username: me, " + setting + "}\n" + minimal, "secret": " two words \r\n"})
		if err != nil || cfg.Broker.Password != want {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

func TestNoProblemShowsAPassword(t *testing.T) {
	for _, broker := range []string{
		"\n  password: *hunter2", "\n  password: @hunter2", "\n  password: !hunter2 x", "\n  password: {hunter2}", "\n  password: [hunter2]", "\n  password: a: hunter2",
		" {password:hunter2}", " {password: a,hunter2}", " {password: hunter2, password: hunter2}", " {password: hunter2}",
		" {url: 'http://me:hunter2@pi'}", " {url: 'tcp://me:hunter2#@pi'}", " {url: 'tcp://me:hunter2@pi:x'}", " tcp://me:hunter2@pi",
	} {
		if _, _, err := load(t, map[string]string{"config.yaml": "broker:" + broker + "\n" + minimal}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", broker, err)
		}
	}
}

func TestWarnings(t *testing.T) {
	for keys, want := range map[string]string{
		"steps: [debounce: {quiet: 2s, max_wait: 1s}]":                 "no effect",
		"steps: [debounce: {quiet: 1s}], group_by: []":                 "",
		"group_by: Topic.1":                                            "lower case",
		"steps: [delay: 1s]":                                           "",
		"steps: [window: {cron: '0 0 0 1 1 ? 2020'}], group_by: topic": "no further time",
		"steps: [await: {topics: [in/a, other]}]":                      "no set is ever complete",
	} {
		warnings := parse(t, "pipelines: [{name: p, from: in/+, to: out, "+keys+"}]").Warnings(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
		if (len(warnings) == 0) != (want == "") || !strings.Contains(fmt.Sprint(warnings), want) {
			t.Errorf("%s: %v, want %q", keys, warnings, want)
		}
	}
}

func TestWarningsAboutPipelinesThatOverlap(t *testing.T) {
	const above = "pipelines:\n- {name: a, from: in/+/t, except: in/x/t, to: 'out/{topic}', urgent: {when: payload > 1, to: 'alarm/{id}'}}\n"
	for keys, want := range map[string]string{
		"from: in/#, to: 'out/{topic}'":                     `c.yaml:3: pipelines[1].from: pipeline "a" takes some of the same messages`,
		"from: in/hall/+, to: 'out/in/hall/{topic.2:}'":     "fallback: true",
		"from: in/hall/t, to: 'alarm/{payload.id}'":         "fallback: true",
		"from: in/#, to: 'out/{topic}', fallback: true":     "",
		"from: in/#, to: 'out/{topic}', except: in/+/t":     "",
		"from: in/x/+, to: 'out/{topic}'":                   "",
		"from: in/#, to: ['other/{topic}', 'alarm/{name}']": "",
		"from: in/hall/t, to: out, fallback: true":          "gets no message",
		"from: in/+/t, to: out, fallback: true":             "",
	} {
		warnings := parse(t, above+"- {name: b, "+keys+"}").Warnings(time.Time{})
		if (len(warnings) == 0) != (want == "") || !strings.Contains(fmt.Sprint(warnings), want) {
			t.Errorf("%s: %v, want %q", keys, warnings, want)
		}
	}
}
