//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"weir/internal/dev/testbed"
)

var (
	rabbitMQServer = flag.String("rabbitmq", "", "the rabbitmq-server that TestOnRabbitMQ runs")
	aedesFolder    = flag.String("aedes", "", "a folder in which npm has installed aedes@0.51, for TestOnAedes")
)

// startProgram runs a broker and all that it starts until the test ends.
func startProgram(t *testing.T, command *exec.Cmd, address string) {
	t.Helper()
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process, err := testbed.Start(command)
	check(t, err)
	t.Cleanup(func() {
		_ = syscall.Kill(-process.ID(), syscall.SIGKILL)
		if process.Kill(); t.Failed() {
			t.Logf("%s:\n%s", command.Path, tail(process.Log.String()))
		}
	})
	if !testbed.Until(func() bool { return takesLogins(address) }) {
		t.Fatal("the broker does not come up")
	}
}

func writeFile(t *testing.T, dir, name, text string) (path string) {
	t.Helper()
	path = filepath.Join(dir, name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// startRabbitMQ returns its MQTT address. The queue of a subscriber whose id starts with
// "small" holds ten messages, and refuses more.
func startRabbitMQ(t *testing.T) string {
	t.Helper()
	dir, address, epmd := t.TempDir(), testbed.FreeAddress(), testbed.FreeAddress()
	definitions := writeFile(t, dir, "definitions.json", `{"vhosts": [{"name": "/"}],
"users": [{"name": "guest", "password": "guest", "tags": []}],
"permissions": [{"user": "guest", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}],
"topic_permissions": [{"user": "guest", "vhost": "/", "exchange": "amq.topic", "write": "^(?!out\\.denied)", "read": ".*"}],
"policies": [{"vhost": "/", "name": "small", "pattern": "^mqtt-subscription-small", "apply-to": "queues",
  "definition": {"max-length": 10, "overflow": "reject-publish"}}]}`)
	environment := append(os.Environ(), "HOME="+dir, "PATH="+filepath.Dir(*rabbitMQServer)+":"+os.Getenv("PATH"),
		"RABBITMQ_NODENAME=weir@localhost", "RABBITMQ_MNESIA_BASE="+dir, "RABBITMQ_LOG_BASE="+dir, "RABBITMQ_LOGS=-",
		"RABBITMQ_DIST_PORT="+portOf(testbed.FreeAddress()), "ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT="+portOf(epmd),
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_ENABLED_PLUGINS_FILE="+writeFile(t, dir, "plugins", "[rabbitmq_mqtt]."),
		"RABBITMQ_CONFIG_FILE="+writeFile(t, dir, "rabbitmq.conf",
			fmt.Sprintf("listeners.tcp = none\nmqtt.listeners.tcp.1 = %s\nload_definitions = %s\n", address, definitions)))
	// Erlang's name server would otherwise be started as a daemon, and outlive the test.
	names := exec.Command(filepath.Join(filepath.Dir(*rabbitMQServer), "epmd"))
	names.Env = environment
	process, err := testbed.Start(names)
	check(t, err)
	t.Cleanup(process.Kill)
	check(t, process.AwaitPort(epmd))
	command := exec.Command(*rabbitMQServer)
	command.Env = environment
	startProgram(t, command, address)
	return address
}

func TestOnRabbitMQ(t *testing.T) {
	if *rabbitMQServer == "" {
		t.Skip("it needs -rabbitmq")
	}
	for _, version := range []string{"3.1.1", "5"} {
		t.Run(version, func(t *testing.T) {
			address := startRabbitMQ(t)
			t.Run("denied and odd topics", func(t *testing.T) {
				w := startWeir(t, on(address, version)+"pipelines: [{name: p, from: odd/#, to: 'out/{payload}'}]")
				p := join(t, address, "out/#")
				p.say("odd/a denied", "odd/a denied", "odd/\xff allowed", "odd/a end")
				w.await("the last message", func() bool { return slices.Contains(lines(p.unread()), "out/end end") })
				w.awaitMetric("outbox_messages", 2).awaitLog("its topic waits")
			})
			t.Run("a full queue", func(t *testing.T) { fillAQueue(t, address, version) })
			deliverOn(t, func(*testing.T) *broker { return &broker{address: address} }, version, false)
		})
	}
}

func fillAQueue(t *testing.T, address, version string) {
	t.Helper()
	const messages = 50
	consumer := &peer{t: t}
	login := testbed.Login{ID: "small", Persistent: true}
	client, err := testbed.Dial(address, login, consumer.hear)
	check(t, err)
	check(t, client.Subscribe("queued"))
	client.Close()
	w, here := uplinkTo(t, address, version, "pipelines: [{name: p, from: in, to: queued}]")
	here.say(numbered("in %d", messages)...)
	w.awaitMetric("outbox_messages", messages-10)
	client, err = testbed.Dial(address, login, consumer.hear)
	check(t, err)
	defer client.Close()
	w.await("every message", func() bool {
		return len(slices.Compact(slices.Sorted(slices.Values(lines(consumer.unread()))))) == messages
	})
	w.expectNoLog("set aside")
}

func TestOnNATS(t *testing.T) {
	if *natsServer == "" {
		t.Skip("it needs -nats")
	}
	start := func(t *testing.T) *broker {
		dir, address := t.TempDir(), testbed.FreeAddress()
		config := fmt.Sprintf("server_name: one\nlisten: %q\njetstream: {store_dir: %q}\nmqtt: {listen: %q, ack_wait: \"3s\"}\n",
			testbed.FreeAddress(), dir, address)
		startProgram(t, exec.Command(*natsServer, "--config", writeFile(t, dir, "nats.conf", config)), address)
		return &broker{address: address}
	}
	deliverOn(t, start, "3.1.1", false)
}

func TestOnAedes(t *testing.T) {
	if *aedesFolder == "" {
		t.Skip("it needs -aedes")
	}
	deliverOn(t, func(t *testing.T) *broker {
		address := testbed.FreeAddress()
		command := exec.Command("node", "-e", "require('net').createServer(require('aedes')().handle).listen("+portOf(address)+", '127.0.0.1')")
		command.Dir = *aedesFolder
		startProgram(t, command, address)
		return &broker{address: address}
	}, "3.1.1", false)
}
