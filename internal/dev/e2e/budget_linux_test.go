package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/internal/dev/testbed"
)

// metered is a Weir whose uplink goes through a carrier. Its period began yesterday, and lasts for years.
type metered struct {
	*weir
	carrier     *testbed.Carrier
	site, cloud *peer
}

const meteredPipelines = `
pipelines:
  - {name: p, from: in/+, urgent: {when: payload == "fire", to: alarm}, to: "out/{topic.1}"}
`

func startMetered(t *testing.T, d door, budget, keys string) *metered {
	t.Helper()
	near, far := startMosquitto(t, door{}), startMosquitto(t, d)
	target, scheme := far.doorAddress, "tcp"
	if d == (door{}) {
		target = far.address
	}
	carrier, err := testbed.NewCarrier(target)
	check(t, err)
	t.Cleanup(carrier.Close)
	if c := d.certificates; c != nil {
		scheme, keys = "mqtts", keys+fmt.Sprintf("tls: {ca_file: %q, cert_file: %q, key_file: %q}", c.path("ca.pem"), c.path("client.pem"), c.path("client.key"))
	}
	if d.webSocket {
		scheme = map[string]string{"tcp": "ws", "mqtts": "wss"}[scheme]
	}
	config := on(near.address, "3.1.1") + fmt.Sprintf("output_broker: {url: '%s://%s', budget: %s/3650d, budget_starts: %s, keepalive: 18h, %s}",
		scheme, carrier.Address(), budget, time.Now().AddDate(0, 0, -1).Format(time.DateOnly), keys)
	return &metered{newWeir(t, config+meteredPipelines).start(), carrier, join(t, near.address), join(t, far.address, "#")}
}

func overLinks(t *testing.T, test func(t *testing.T, d door)) {
	for _, link := range []string{"tcp", "tls", "ws", "wss"} {
		t.Run(link, func(t *testing.T) {
			t.Parallel()
			d := door{webSocket: strings.HasPrefix(link, "ws")}
			if strings.HasSuffix(link, "ss") || link == "tls" {
				d.certificates = newCertificates(t)
			}
			test(t, d)
		})
	}
}

func TestAFloodStopsWithinTheBudgetThroughKills(t *testing.T) {
	overLinks(t, func(t *testing.T, d door) {
		m := startMetered(t, d, "3MB", "")
		m.awaitReady()
		reading := "in/a " + strings.Repeat("x", 1500)
		for range 3 {
			for range 700 {
				m.site.say(reading)
			}
			m.kill()
			m.start().awaitReady()
		}
		m.awaitMetric("budget_stopped", 1)
		m.site.say("in/a fire")
		m.await("the alarm", func() bool { return strings.Contains(strings.Join(lines(m.cloud.unread()), "\n"), "alarm fire") })
		if status, why := testbed.Get(m.http, "/-/ready"); status != http.StatusOK {
			t.Errorf("a stop makes Weir unready: %s", why)
		}

		// The pings of ten years are most of what is kept back, and alarms may have that too.
		m.await("the end of the reserve", func() bool {
			m.site.say(slices.Repeat([]string{"in/a fire"}, 500)...)
			return m.metric(`connected{role="output"}`) == 0
		})
		limit := m.metric("budget_limit")
		spent := m.metric("budget_spent")
		m.stop()
		if billed, _ := m.carrier.Billed(); float64(billed) > spent || spent > limit || float64(billed) < 0.9*limit {
			t.Errorf("the carrier bills %d, Weir counts %.0f, and the limit is %.0f", billed, spent, limit)
		}
	})
}

func TestRefusedLoginsTakeLittleOfTheBudget(t *testing.T) {
	m := startMetered(t, door{login: true, certificates: newCertificates(t)}, "3MB", "username: nobody, ")
	m.awaitLog("failed connections have used their share")
	if billed, attempts := m.carrier.Billed(); billed > 30_000 || attempts < 3 || m.metric("budget_spent") < float64(billed) {
		t.Errorf("%d attempts are billed %d, and Weir counts %.0f", attempts, billed, m.metric("budget_spent"))
	}
}

func TestReplayEstimatesWhatALiveRunIsBilled(t *testing.T) {
	if underRace() {
		t.Skip("the race detector slows Weir so much that packets merge, which changes the bill")
	}
	const messages = 400
	for _, batch := range []int{1, 10, 100} {
		t.Run(fmt.Sprint("batches of ", batch), func(t *testing.T) {
			overLinks(t, func(t *testing.T, d door) {
				m := startMetered(t, d, "100MB", "")
				m.awaitReady()
				config, err := os.ReadFile(filepath.Join(m.dir, "config.yaml"))
				check(t, err)
				m.reload(strings.Replace(string(config), "urgent:", fmt.Sprintf("steps: [window: {length: %d, select: all}], urgent:", batch), 1))
				m.awaitReady()
				var capture strings.Builder
				for n := range messages {
					payload := fmt.Sprintf("%090d", n)
					fmt.Fprintf(&capture, `{"tst":%q,"topic":"in/a","payload":%q}`+"\n", time.Now().Add(time.Duration(n)*time.Second).Format(time.RFC3339), payload)
					m.site.say("in/a " + payload)
					if (n+1)%batch == 0 {
						m.awaitMetric("messages_delivered_total", n+1)
					}
				}
				billed, _ := m.carrier.Billed()
				estimated := m.replaySpending(capture.String())
				t.Logf("billed %d, estimated %d: %+.1f%%", billed, estimated, 100*(float64(estimated)/float64(billed)-1))
				if math.Abs(float64(estimated)/float64(billed)-1) > 0.15 {
					t.Fail()
				}
			})
		})
	}
}

func (m *metered) replaySpending(capture string) int64 {
	path := filepath.Join(m.dir, "summary.json")
	replay := m.command("replay", "--summary", path)
	replay.Stdin = strings.NewReader(capture)
	if output, err := replay.CombinedOutput(); err != nil {
		m.t.Fatalf("%v: %s", err, tail(string(output)))
	}
	var summary struct{ Budget []struct{ Spent int64 } }
	text, err := os.ReadFile(path)
	check(m.t, err)
	check(m.t, json.Unmarshal(text, &summary))
	return summary.Budget[0].Spent
}
