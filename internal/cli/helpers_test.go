package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/internal/cli"
)

// root is the top of the repository.
const root = "../.."

func TestMain(m *testing.M) {
	time.Local = time.UTC
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "WEIR_") {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
}

type result struct {
	status   int
	out, err string
}

func weir(input string, args ...string) result {
	var out, err bytes.Buffer
	status := cli.Main(args, cli.Process{
		In: strings.NewReader(input), Out: &out, Err: &err,
		CatchSignals: func() (context.Context, <-chan os.Signal) { return context.Background(), nil },
	})
	return result{status, out.String(), err.String()}
}

// expect checks the exit status, and that the output or the log has each phrase.
func (r result) expect(t *testing.T, status int, phrases ...string) result {
	t.Helper()
	if r.status != status {
		t.Fatalf("exit status %d, want %d:\n%s%s", r.status, status, r.out, r.err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.out+r.err, phrase) {
			t.Errorf("%q is not in:\n%s%s", phrase, r.out, r.err)
		}
	}
	return r
}

// line is a line of a capture or of replay's output.
type line struct {
	At       time.Time `json:"tst"`
	Topic    string    `json:"topic"`
	Retain   int       `json:"retain"`
	Payload  string    `json:"payload"`
	Binary   []byte    `json:"payload_base64,omitempty"`
	Pipeline string    `json:"pipeline,omitempty"`
	Broker   string    `json:"broker,omitempty"`
	Fate     string    `json:"fate,omitempty"`
	Step     string    `json:"step,omitempty"`
	Reason   string    `json:"reason,omitempty"`
}

func (r result) lines(t *testing.T) (lines []line) {
	t.Helper()
	for text := range strings.Lines(r.out) {
		var l line
		check(t, json.Unmarshal([]byte(text), &l))
		l.Payload += string(l.Binary)
		lines = append(lines, l)
	}
	return lines
}

func captureOf(t *testing.T, lines []line) string {
	t.Helper()
	var text strings.Builder
	for _, l := range lines {
		check(t, json.NewEncoder(&text).Encode(l))
	}
	return text.String()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// file writes text to a new file, and returns its path.
func file(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

// glob fails if nothing matches.
func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		if len(found) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		paths = append(paths, found...)
	}
	return paths
}
