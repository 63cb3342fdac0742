package inbound

import (
	"testing"

	"weir/message"
	"weir/message/wire"
	"weir/mqttio/packet"
)

var press = message.Message{Topic: "button", Payload: "ON"}

func take(in *Inbox, qos byte, overlapped bool) message.Suspicion {
	in.Receive(1, &packet.Packet{Kind: packet.Publish, ID: 1, Incoming: message.Incoming{Message: press, QoS: qos}}, Overlap{Peeking: overlapped, Peeked: overlapped})
	m, _ := in.Take()
	return m.Suspicion
}

func TestAMessageDuringAPeekMakesSuspectsOnlyUntilTheBrokerHasNoMore(t *testing.T) {
	in := New(DefaultMemory)
	in.Connect(true, true)
	if first, second := take(in, 0, true), take(in, 0, true); first != message.Unsuspected || second != message.LikelyCopy {
		t.Errorf("the two copies are %v and %v", first, second)
	}
	if after := take(in, 0, false); after != message.Unsuspected {
		t.Errorf("a press at QoS 0, which cannot have waited in a queue, is %v", after)
	}
	in.Pinged(2)
	in.Pong(2)
	if later := take(in, 1, false); later != message.Unsuspected {
		t.Errorf("a later press is %v", later)
	}
}

func TestMarksThatHaveEndedTakeNoRoom(t *testing.T) {
	in := New(DefaultMemory)
	in.Suspects.Expect(Hash(&press), message.LikelyCopy)
	for range 2 * Remembered {
		in.Suspects.Expect(7, message.LikelyCopy)
		in.Suspects.Expect(7, message.Unsuspected)
	}
	take(in, 0, false)
	if second := take(in, 0, false); second != message.LikelyCopy {
		t.Errorf("the second copy is %v", second)
	}
}

func TestARestartSuspectsWhatWasTakenBeforeIt(t *testing.T) {
	before, after := New(DefaultMemory), New(DefaultMemory)
	before.Connect(true, false)
	take(before, 1, false)
	var saved wire.Encoder
	before.Suspects.Save(&saved, true)
	after.Suspects.Restore(wire.NewDecoder(saved.Bytes))
	after.Connect(true, true)
	if resent, next := take(after, 1, false), take(after, 1, false); resent != message.LikelyCopy || next != message.SameBytes {
		t.Errorf("the resent press is %v, and the next %v", resent, next)
	}
}
