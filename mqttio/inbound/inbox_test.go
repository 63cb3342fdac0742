package inbound

import (
	"testing"
	"unsafe"

	"weir/message"
	"weir/message/clock"
	"weir/mqttio/packet"
)

func TestAMessageThatHasToWaitKeepsNoWholeReadAlive(t *testing.T) {
	const read = "topic, and a great deal more"
	for name, c := range map[string]struct {
		paused bool
		second clock.Steady
		shares bool
	}{"taken at once": {false, 1, true}, "paused": {true, 1, false}, "behind an earlier read": {false, 2, false}} {
		in := New(DefaultMemory)
		in.SetPaused(c.paused, false)
		p := packet.Packet{Kind: packet.Publish, Incoming: message.Incoming{Message: message.Message{Topic: read[:5]}, Oversize: true}}
		in.Receive(1, &p, Overlap{})
		in.Receive(c.second, &p, Overlap{})
		in.Take()
		if m, _ := in.Take(); m.Topic != p.Topic || (unsafe.StringData(m.Topic) == unsafe.StringData(p.Topic)) != c.shares {
			t.Errorf("%s: %q shares the read's memory: %v", name, m.Topic, !c.shares)
		}
	}
}
