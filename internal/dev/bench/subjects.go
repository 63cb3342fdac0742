package main

import (
	"embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"weir/internal/dev/testbed"
)

const nodeRED = "node-red@4.1.18"

// The peers' names.
const telegrafName, nodeREDName = "Telegraf", "Node-RED"

//go:embed subjects
var subjectFiles embed.FS

// timing says when a subject's output is due, from which its lateness follows.
type timing int

const (
	noOutput      timing = iota
	deviceWindows        // a second after the device's first message, and each second from then
	sharedWindows        // on one timer for all devices
	atOnce
)

// subject is a program that does the job.
type subject struct {
	name   string
	timing timing
	// flush is how long the subject may keep output back to send it in batches, which is no lateness.
	flush time.Duration
	// files come from the subjects folder, with each of edits applied as old, new.
	files, edits []string
	command      func(broker string) *exec.Cmd
	// door has the lines of mosquitto.conf for a listener of the subject's own, if it needs one.
	door []string
	// bridges says that its output goes to a second broker, at @UPLINK@.
	bridges bool
}

// start runs the subject in dir. Each gets one thread, as Weir takes by default. A Weir serves HTTP on httpAddress.
func (s *subject) start(dir, broker, uplink, httpAddress string) (*testbed.Process, error) {
	if err := s.writeFiles(dir, broker, uplink); err != nil {
		return nil, err
	}
	command := s.command(broker)
	command.Dir, command.Env = dir, append(command.Environ(), "WEIR_HTTP_LISTEN="+httpAddress, "GOMAXPROCS=1")
	return testbed.Start(command)
}

func (s *subject) writeFiles(dir, broker, uplink string) error {
	host, port, _ := net.SplitHostPort(broker)
	edit, fill := strings.NewReplacer(s.edits...), strings.NewReplacer("@HOST@", host, "@PORT@", port, "@UPLINK@", uplink)
	for _, name := range s.files {
		text, err := subjectFiles.ReadFile("subjects/" + name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(fill.Replace(edit.Replace(string(text)))), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// withWindow returns the subject with a longer window. Telegraf then need not flush as often.
func (s *subject) withWindow(window time.Duration) *subject {
	longer, seconds := *s, fmt.Sprint(window.Seconds(), "s")
	longer.edits = append(slices.Clone(s.edits),
		"time: 1s", "time: "+seconds, `period = "1s"`, `period = "`+seconds+`"`, `flush_interval = "100ms"`, `flush_interval = "1s"`)
	return &longer
}

// weir returns Weir with default settings, but for the edits to its configuration.
func (b *bench) weir(name string, t timing, edits ...string) *subject {
	return &subject{name: name, timing: t, files: []string{"weir.yaml"}, edits: edits, command: func(string) *exec.Cmd {
		return exec.Command(b.weirProgram, "run", "-c", "weir.yaml")
	}}
}

// weirStep is weir with another step in place of the window.
func (b *bench) weirStep(t timing, step string, edits ...string) *subject {
	return b.weir("Weir", t, append(edits, "window: {time: 1s, select: last}", step)...)
}

// subjects returns those whose names hold one of the wanted words, building or installing them if need be.
func (b *bench) subjects(wanted func(name string) bool) ([]*subject, error) {
	var red, telegraf string
	all := []struct {
		*subject
		prepare func() error
	}{
		{b.weir("Weir", deviceWindows), nil},
		{b.weir("Weir, MQTT 5", deviceWindows, "broker: {", "broker: {version: 5, "), nil},
		{&subject{name: nodeREDName, timing: sharedWindows, files: []string{"flows.json", "settings.js"}, command: func(string) *exec.Cmd {
			return exec.Command("node", red, "--userDir", ".", "--settings", "./settings.js")
		}}, func() (err error) { red, err = installNodeRED(); return err }},
		{&subject{name: telegrafName, timing: sharedWindows, flush: 100 * time.Millisecond, files: []string{"telegraf.conf"}, command: func(string) *exec.Cmd {
			return exec.Command(telegraf, "--config", "telegraf.conf")
		}}, func() (err error) { telegraf, err = exec.LookPath("telegraf"); return err }},
	}
	var subjects []*subject
	for _, candidate := range all {
		if !wanted(candidate.name) {
			continue
		}
		if candidate.prepare != nil {
			if err := candidate.prepare(); errors.Is(err, exec.ErrNotFound) {
				progress("%s is left out: %v", candidate.name, err)
				continue
			} else if err != nil {
				return nil, err
			}
		}
		subjects = append(subjects, candidate.subject)
	}
	return subjects, nil
}

// installNodeRED keeps it in the user's cache folder, and returns its main script.
func installNodeRED() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "weir-bench", nodeRED)
	script := filepath.Join(dir, "node_modules", "node-red", "red.js")
	if _, err := os.Stat(script); err == nil {
		return script, nil
	}
	progress("installing %s into %s", nodeRED, dir)
	return script, runQuietly(exec.Command("npm", "install", "--prefix", dir, nodeRED))
}

func runQuietly(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w %s", command, err, output)
	}
	return nil
}
