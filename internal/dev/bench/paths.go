package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"weir/internal/dev/testbed"
)

// path is one row of the table: a step, feature or transport to measure.
type path struct {
	*subject
	// passesAll says that every message must come out.
	passesAll bool
}

// pathLoads are the columns of the table.
var pathLoads = []load{{rate: 50, size: 100}, {rate: 50, size: 10_000}, {rate: 2000, size: 100}, {rate: 2000, size: 10_000}}

// allPaths has each step and feature by itself, then each transport, then the peer.
func (b *bench) allPaths(certificate, key string) []path {
	const window, steps, plainURL = "      - window: {time: 1s, select: last}\n", "    steps:\n", `url: "@HOST@:@PORT@"`
	step := func(text string, edits ...string) path {
		return path{subject: b.weir("`"+text+"`", noOutput, append(edits, window, "      - "+text+"\n")...)}
	}
	timed := func(text string) path { return step(text, steps, "    time: ts\n"+steps) }
	all := func(text string) path { return path{step(text).subject, true} }
	beside := func(keys string) path {
		return path{subject: b.weir("A `last` window and `"+keys+"`", noOutput, steps, "    "+keys+"\n"+steps)}
	}
	over := func(name, url string, door ...string) path {
		s := b.weir("A `last` window over "+name, noOutput, plainURL, url)
		s.door = door
		return path{subject: s}
	}
	bridge := func(name, uplinkKeys, keys string) path {
		s := b.weir(name, noOutput, "broker: {", `output_broker: {url: "@UPLINK@", version: 5`+uplinkKeys+"}\nbroker: {version: 5, ", window, "", steps, keys)
		s.bridges = true
		return path{s, true}
	}
	peer := &subject{name: "Mosquitto's bridge", files: []string{"bridge.conf"}, bridges: true, command: func(string) *exec.Cmd {
		program, _ := testbed.FindMosquitto() // introduce has found it
		return exec.Command(program, "-c", "bridge.conf")
	}}
	return []path{
		step("window: {time: 1s}"), all("window: {time: 1s, select: all}"), step("window: {time: 1s, select: [min, max], field: t}"),
		step("window: {length: 10}"), step(`window: {cron: "* * * ? * *"}`), step("throttle: {interval: 1s, burst: 3}"), step("debounce: {quiet: 1s, max_wait: 1s}"),
		step("deadband: {field: t, change: 3}"), step("deadband: {change: 3}"), timed("trend: {field: t, error: 3}"), timed("track: {lat: lat, lon: lon, metres: 90}"),
		step("gate: {when: payload.t > 21}"), step("hours: {start: '00:00', end: '00:01'}"), all("delay: 1s"), step("repeat: {count: 2}"),
		all("await: {topics: [sensors/+/telemetry]}"), step("drop: payload.t < 21"), step("despike: {field: t, jump: 3, max_wait: 1m}"),
		beside("urgent: {crosses: [{when: payload.t > 21, for: 1m}, {silent: 1m}], to: alarm}"), beside("fallback: true"),
		over("TLS", fmt.Sprintf(`url: "mqtts://@HOST@:@PORT@", tls: {ca_file: %q}`, certificate), "certfile "+certificate, "keyfile "+key),
		over("WebSocket", `url: "ws://@HOST@:@PORT@"`, "protocol websockets"),
		bridge("Every message to a second broker, MQTT 5", "", ""),
		bridge("The same with `retain: keep` and `expire`", "", "    retain: keep\n    expire: 1h\n"),
		bridge("The same under a `budget`", ", budget: 1000GB/day", ""),
		{peer, true},
	}
}

func (b *bench) timePaths() error {
	certificate, key := filepath.Join(b.dir, "broker.pem"), filepath.Join(b.dir, "broker.key")
	if err := runQuietly(exec.Command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=broker",
		"-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key)); err != nil {
		return err
	}
	printHeading("CPU in µs; kB written", "50 a second, 100 B", "50 a second, 10 kB", "2,000 a second, 100 B", "2,000 a second, 10 kB")
	for _, p := range b.allPaths(certificate, key) {
		if !b.paths.MatchString(p.name) {
			continue
		}
		row := []string{p.name}
		for _, l := range pathLoads {
			var cpu, written samples
			for range b.runs {
				used, err := b.pathTrial(p, l)
				if err != nil {
					return err
				}
				measured := float64(l.rate) * b.length.Seconds()
				cpu, written = append(cpu, microseconds(used.cpu)/measured), append(written, float64(used.written)/1000/measured)
			}
			row = append(row, fmt.Sprintf("%.0f; %.1f", cpu.median(), written.median()))
		}
		printRow(row...)
	}
	return nil
}

// pathTrial sends QoS 1 messages at ten a second from each device, and checks that all are taken.
func (b *bench) pathTrial(p path, l load) (used usage, err error) {
	const warm, loginTime = time.Second, 300 * time.Millisecond
	l.devices, l.qos, l.length = l.rate/10, 1, warm+b.length
	err = b.withRig(p.subject, func(r *rig) error {
		time.Sleep(loginTime) // some paths would hold a probe, or block it
		if _, used, err = r.meter(l, warm); err != nil {
			return err
		}
		if p.passesAll && !testbed.Until(func() bool { return len(r.heard()) == l.messages() }) {
			return fmt.Errorf("%w: %d of %d messages have come out", errWrong, len(r.heard()), l.messages())
		}
		isTaken := func() bool { return int(r.metric("messages_received_total")) == l.messages() }
		if !p.passesAll && (!testbed.Until(isTaken) || r.metric("messages_errors_total") > 0) {
			return fmt.Errorf("%w: not all %d messages were taken, or some were errors", errWrong, l.messages())
		}
		return nil
	})
	return used, err
}
