//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"syscall"
	"testing"

	"weir/internal/dev/testbed"
)

var natsServer = flag.String("nats", "", "the nats-server for the tests on NATS")

// startCluster runs deploy/nats/nats.conf three times, and returns the MQTT addresses.
func startCluster(t *testing.T) (addresses []string) {
	t.Helper()
	routes := []string{testbed.FreeAddress(), testbed.FreeAddress(), testbed.FreeAddress()}
	for i, route := range routes {
		addresses = append(addresses, testbed.FreeAddress())
		command := exec.Command(*natsServer, "--config", "../../../deploy/nats/nats.conf")
		command.Env = os.Environ()
		for name, value := range map[string]string{
			"NODE": fmt.Sprint("nats-", i), "STORE": t.TempDir(), "NATS_LISTEN": testbed.FreeAddress(), "MQTT_LISTEN": addresses[i], "CLUSTER_LISTEN": route,
			"ROUTE_0": "nats://" + routes[0], "ROUTE_1": "nats://" + routes[1], "ROUTE_2": "nats://" + routes[2],
		} {
			command.Env = append(command.Env, fmt.Sprintf("%s=%q", name, value))
		}
		node, err := testbed.Start(command)
		check(t, err)
		t.Cleanup(func() {
			if node.Kill(); t.Failed() {
				t.Logf("nats-%d:\n%s", i, tail(node.Log.String()))
			}
		})
	}
	for _, address := range addresses {
		if !testbed.Until(func() bool { return takesLogins(address) }) {
			t.Fatal("the cluster does not come up")
		}
	}
	return addresses
}

func takesLogins(address string) bool {
	client, err := testbed.Dial(address, testbed.Login{ID: "probe"}, nil)
	if err == nil {
		client.Close()
	}
	return err == nil
}

// partition returns the configuration of a Weir for part, which may be +.
func partition(address, part, output string) string {
	return on(address, "3.1.1") + fmt.Sprintf(`pipelines:
  - {name: all, from: &from part/%s/sensors/+/telemetry, group_by: topic.3, steps: [window: {time: 200ms, select: all}], to: '%[2]s/all/{topic.3}'}
  - {name: changes, from: *from, group_by: topic.3, steps: [deadband: {field: level}], to: '%[2]s/changes/{topic.3}'}
  - {name: ends, from: *from, group_by: topic.3, steps: [window: {length: 10, select: [first, last]}], to: '%[2]s/ends/{topic.3}'}`, part, output)
}

func sendReadings(p *peer, from, to int) {
	for n := from; n < to; n++ {
		p.say(fmt.Sprintf("sensors/%d/telemetry %s", n%devices, reading(n).Payload))
	}
}

// byTopic drops each topic's first level.
func byTopic(messages []testbed.Message, prefix string) map[string][]string {
	payloads := map[string][]string{}
	for _, m := range messages {
		payloads[m.Topic[len(prefix):]] = append(payloads[m.Topic[len(prefix):]], m.Payload)
	}
	return payloads
}

func TestThreeWeirsOnANATSCluster(t *testing.T) {
	if *natsServer == "" {
		t.Skip("on demand: give -nats and the path of nats-server")
	}
	const round, survivors = 100 * devices, (100 + 100/levelLength + 2*100/10) * devices
	nodes := startCluster(t)
	var weirs []*weir
	for i, node := range nodes {
		weirs = append(weirs, startWeir(t, partition(node, fmt.Sprint(i), "out")))
	}
	single := startWeir(t, partition(nodes[0], "+", "single"))
	fromThree, fromOne, sensors := join(t, nodes[1], "out/#"), join(t, nodes[1], "single/#"), join(t, nodes[2])
	sendReadings(sensors, 0, round)
	if got, want := byTopic(fromThree.next(survivors), "out"), byTopic(fromOne.next(survivors), "single"); !reflect.DeepEqual(got, want) {
		t.Fatalf("three Weirs published\n%.2000v\nand one\n%.2000v", fmt.Sprint(got), fmt.Sprint(want))
	}
	for i, w := range weirs {
		if taken := w.metric(`messages_received_total{pipeline="all"}`); taken < 1 || taken >= round {
			t.Errorf("Weir %d took %v of %d readings", i, taken, round)
		}
	}

	single.stop()
	heard := newLedger()
	listener, err := testbed.Dial(nodes[1], testbed.Login{ID: "listener"}, heard.hear)
	check(t, err)
	defer listener.Close()
	check(t, listener.Subscribe("out/all/#"))
	sendReadings(sensors, round, round+round/2)
	weirs[0].Signal(syscall.SIGSTOP) // so that it dies with messages unacknowledged
	sendReadings(sensors, round+round/2, round+round*3/4)
	weirs[0].kill()
	sendReadings(sensors, round+round*3/4, 2*round)
	weirs[0].start()
	sendReadings(sensors, 2*round, 3*round)
	count := func() int {
		heard.mutex.Lock()
		defer heard.mutex.Unlock()
		return len(heard.seen)
	}
	if !testbed.Until(func() bool { return count() == 2*round }) {
		t.Fatalf("after kill -9 and a restart, %d of %d readings came out", count(), 2*round)
	}
	heard.mutex.Lock()
	defer heard.mutex.Unlock()
	disordered := 0
	for _, numbers := range heard.firsts {
		if !slices.IsSorted(numbers) {
			disordered++
		}
	}
	t.Logf("%d readings around a kill -9: none lost, %d duplicates, %d of %d devices out of order", 2*round, heard.duplicates, disordered, devices)
}
