package sim

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/internal/dev/testbed"
	"weir/message"
	"weir/message/clock"
	"weir/mqttio"
	"weir/mqttio/conn"
	"weir/mqttio/packet"
)

// stage is a broker to play an exchange against: the model, or the real one.
type stage struct {
	t    *testing.T
	dial func(name string) mqttio.Link
	// wait returns when a link may have news.
	wait  func()
	mqtt5 bool
}

// actor is a client that does as the exchange says.
type actor struct {
	stage *stage
	link  mqttio.Link
	// unread has arrived, and not been looked at.
	unread []packet.Packet
	nextID uint16
}

func (s *stage) logIn(name string) *actor {
	a := &actor{stage: s, link: s.dial(name)}
	s.t.Cleanup(a.link.Close)
	for !a.link.Receive().Opened {
		s.wait()
	}
	a.send(packet.Packet{Kind: packet.Connect, Details: &packet.Details{Login: packet.Login{ClientID: name, KeepAlive: time.Hour, Persistent: true}}})
	a.until(packet.ConnectAck)
	return a
}

func (a *actor) send(packets ...packet.Packet) {
	for _, p := range packets {
		if _, err := a.link.Send(&p); err != nil {
			a.stage.t.Fatal(err)
		}
	}
	a.link.Flush()
}

// until returns the messages that come ahead of the next packet of a kind.
func (a *actor) until(kind packet.Kind) (messages []packet.Packet) {
	for {
		for len(a.unread) == 0 {
			a.link.Listen(conn.Expectation{PayloadLimit: 1 << 20, Answers: 1})
			a.stage.wait()
			arrival := a.link.Receive()
			if a.unread = slices.Clone(arrival.Packets); arrival.Err != nil && len(a.unread) == 0 {
				return messages
			}
		}
		p := a.unread[0]
		if a.unread = a.unread[1:]; p.Kind == kind {
			return messages
		}
		if p.Kind == packet.Publish {
			messages = append(messages, p)
		}
	}
}

func (a *actor) ping() []packet.Packet {
	a.send(packet.Packet{Kind: packet.Ping})
	return a.until(packet.Pong)
}

func (a *actor) leave() {
	a.send(packet.Packet{Kind: packet.Disconnect})
	a.until(packet.Disconnect)
}

func (a *actor) subscribe(filter string, qos byte) {
	a.nextID++
	a.send(packet.Packet{Kind: packet.Subscribe, ID: a.nextID, Details: &packet.Details{Subscriptions: []packet.Subscription{{Filter: filter, QoS: qos, Retained: true}}}})
}

// publish numbers the topics, and waits for each few.
func (a *actor) publish(prefix string, count int, qos byte, retain bool) {
	for n := range count {
		a.nextID++
		m := message.Incoming{Message: message.Message{Topic: fmt.Sprint(prefix, "/", n), Payload: "x"}, QoS: qos, Retained: retain}
		if a.send(packet.Packet{Kind: packet.Publish, ID: a.nextID, Incoming: m}); n%10 == 9 || n == count-1 {
			a.ping()
		}
	}
}

func (a *actor) acknowledge(messages []packet.Packet) {
	for _, p := range messages {
		if p.QoS > 0 {
			a.send(packet.Packet{Kind: packet.PublishAck, ID: p.ID})
		}
	}
}

// drain acknowledges all, and returns it.
func (a *actor) drain() (all []packet.Packet) {
	for messages := a.ping(); len(messages) > 0; messages = a.ping() {
		a.acknowledge(messages)
		all = append(all, messages...)
	}
	return all
}

// summary counts each run of messages that are alike.
func summary(messages []packet.Packet) string {
	var runs []string
	count := 0
	likeness := func(p packet.Packet) string {
		prefix, _, _ := strings.Cut(p.Topic, "/")
		return fmt.Sprint(prefix, " at QoS ", p.QoS, word(p.Dup, " dup"), word(p.Retained, " retained"), word(p.Tag != packet.NoTag, " tagged"))
	}
	for i, p := range messages {
		if count++; i == len(messages)-1 || likeness(messages[i+1]) != likeness(p) {
			runs, count = append(runs, fmt.Sprint(count, " ", likeness(p))), 0
		}
	}
	return "[" + strings.Join(runs, ", ") + "]"
}

// exchanges each get a subscriber to #, and a device.
var exchanges = map[string]func(s *stage, weir, device *actor) string{
	"it holds back at its window, and drops past its queue": func(_ *stage, weir, device *actor) string {
		device.publish("live", 2500, 1, false)
		first := weir.ping()
		weir.acknowledge(first)
		return summary(first) + summary(weir.drain())
	},
	"it resends with the same ids, ahead of a ping's answer, and keeps no QoS 0": func(s *stage, weir, device *actor) string {
		device.publish("before", 5, 1, false)
		before := weir.ping()
		weir.acknowledge(before[:1])
		weir.leave()
		device.publish("fleeting", 3, 0, false)
		device.publish("away", 30, 1, false)
		after := s.logIn("weir").ping()
		return summary(after) + fmt.Sprint(slices.EqualFunc(before[1:], after[:4], func(a, b packet.Packet) bool { return a.ID == b.ID && a.Topic == b.Topic }))
	},
	"replays at QoS 1 share the queue, and crowd live messages out": func(_ *stage, weir, device *actor) string {
		device.publish("kept", 3000, 1, true)
		weir.drain()
		weir.subscribe("#", 1)
		first := weir.ping()
		device.publish("live", 100, 1, false)
		weir.acknowledge(first)
		return summary(first) + summary(weir.drain())
	},
	"replays at QoS 0 overtake a backlog": func(_ *stage, weir, device *actor) string {
		device.publish("kept", 500, 1, true)
		weir.drain()
		device.publish("live", 1500, 1, false)
		weir.subscribe("kept/+/#", 0)
		return summary(weir.ping())
	},
	"of overlapping filters, the more exact one sets the QoS": func(_ *stage, weir, device *actor) string {
		weir.subscribe("narrow/+", 0)
		weir.subscribe("wide/#", 0)
		weir.subscribe("wide/+", 1)
		weir.ping()
		device.publish("narrow", 1, 1, false)
		device.publish("wide", 1, 1, false)
		all := weir.drain()
		slices.SortFunc(all, func(a, b packet.Packet) int { return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.QoS, b.QoS)) })
		return summary(all)
	},
	"a subscription keeps the retain flag only if it was first asked for so": func(s *stage, weir, device *actor) string {
		weir.leave()
		tagged := s.logIn("tagged")
		ask := func(filter string, tag packet.Tag) {
			if !s.mqtt5 {
				tag = packet.NoTag
			}
			tagged.send(packet.Packet{Kind: packet.Subscribe, ID: 1, Details: &packet.Details{Subscriptions: []packet.Subscription{{Filter: filter, QoS: 1, Tag: tag}}}})
			tagged.ping()
		}
		ask("first/+", packet.LiveTag)
		ask("later/+", packet.NoTag)
		ask("later/+", packet.LiveTag)
		ask("former/+", packet.LiveTag)
		ask("former/+", packet.NoTag)
		for _, prefix := range []string{"first", "later", "former"} {
			device.publish(prefix, 1, 1, true)
		}
		return summary(tagged.drain())
	},
	"it hands QoS 2 on at the release": func(_ *stage, weir, device *actor) string {
		device.publish("twice", 1, 2, false)
		id := device.nextID
		device.publish("once", 1, 1, false)
		device.send(packet.Packet{Kind: packet.Release, ID: id})
		device.ping()
		return summary(weir.drain())
	},
}

func (s *stage) play(exchange func(s *stage, weir, device *actor) string) string {
	weir, device := s.logIn("weir"), s.logIn("device")
	weir.subscribe("#", 1)
	weir.ping()
	return exchange(s, weir, device)
}

// bystander is the owner of a model link, and the observer of its broker.
type bystander struct{}

func (bystander) wake()                                      {}
func (bystander) sent(*link, *packet.Packet)                 {}
func (bystander) received(*link, *packet.Packet)             {}
func (bystander) waitsForDisk() bool                         { return false }
func (bystander) accepted(*broker, *message.Incoming)        {}
func (bystander) refused(*message.Incoming)                  {}
func (bystander) enqueued(*session, *message.Incoming)       {}
func (bystander) unmatched(*broker, *message.Incoming, bool) {}
func (bystander) dropped(*session, *message.Incoming)        {}
func (bystander) forgotten(*message.Incoming)                {}
func (bystander) sentOnce(*message.Incoming)                 {}

func modelStage(t *testing.T, mqtt5 bool, realLog string) *stage {
	w := newWorld(1)
	b := newBroker(w, "model", mosquitto(1000), bystander{})
	b.queuesAWindowMore = !strings.Contains(realLog, "version 2.0.11 ")
	return &stage{t, func(name string) mqttio.Link { return b.dial(bystander{}, name, mqtt5) }, func() { w.runUntil(w.now + time.Millisecond) }, mqtt5}
}

func realStage(t *testing.T, mqtt5 bool) (*stage, *testbed.Mosquitto) {
	broker, err := testbed.NewMosquitto(t.TempDir(), "set_tcp_nodelay true")
	if err == nil {
		err = broker.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Kill)
	host, port, _ := net.SplitHostPort(broker.Address)
	wake := mqttio.NewWakeup()
	dial := func(string) mqttio.Link {
		return conn.Dial(conn.Broker{Address: conn.Address{Host: host, Port: port}, MQTT5: mqtt5}, func() clock.Steady { return 0 }, wake.Notify)
	}
	return &stage{t, dial, func() {
		select {
		case <-wake:
		case <-time.After(testbed.Patience):
			t.Fatal("Mosquitto does not answer")
		}
	}, mqtt5}, broker
}

func TestTheModelOfMosquittoDoesAsTheRealOne(t *testing.T) {
	_, err := testbed.FindMosquitto()
	testbed.SkipIfMissing(t, err)
	for name, exchange := range exchanges {
		for version, mqtt5 := range map[string]bool{"3.1.1": false, "5": true} {
			t.Run(name+"/"+version, func(t *testing.T) {
				live, broker := realStage(t, mqtt5)
				actual := live.play(exchange)
				model := modelStage(t, mqtt5, broker.Log.String()).play(exchange)
				if model != actual {
					t.Errorf("the model gives %s\nMosquitto gives %s", model, actual)
				}
				t.Log(actual)
			})
		}
	}
}
