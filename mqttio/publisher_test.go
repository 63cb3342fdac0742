package mqttio

import (
	"slices"
	"testing"

	"go.uber.org/zap"

	"weir/message"
)

// listQueue is a queue that nothing is added to.
type listQueue struct {
	Queue
	messages []message.Outgoing
}

func (*listQueue) Ready() <-chan struct{} { return nil }

func (q *listQueue) Peek(skip int, into []message.Outgoing) int { return copy(into, q.messages[skip:]) }

func (q *listQueue) Settle(n int) { q.messages = q.messages[n:] }

// silentBroker leaves each publish for the test to acknowledge.
type silentBroker struct {
	client
	receipts []*v5Receipt
}

func (*silentBroker) window() int { return 4 }

func (b *silentBroker) publish(*message.Outgoing) receipt {
	b.receipts = append(b.receipts, &v5Receipt{done: make(chan struct{})})
	return b.receipts[len(b.receipts)-1]
}

func TestHowManyAreSentAfterEachAcknowledgement(t *testing.T) {
	for name, test := range map[string]struct {
		qos  []byte
		sent []int
	}{
		"each free place is filled":           {[]byte{1, 1, 1, 1, 1, 1, 1}, []int{4, 5, 6, 7}},
		"nothing follows an unfinished QoS 2": {[]byte{1, 2, 2, 1, 1}, []int{2, 2, 3, 5}},
	} {
		queue, broker := &listQueue{}, &silentBroker{}
		for _, qos := range test.qos {
			queue.messages = append(queue.messages, message.Outgoing{QoS: qos})
		}
		p := NewPublisher(Endpoint{}, queue, nil, zap.NewNop())
		var sent []int
		for acknowledged := range test.sent {
			p.send(&connection{client: broker, link: &link{}})
			sent = append(sent, len(broker.receipts))
			broker.receipts[acknowledged].finish(nil)
			if err := p.settle(); err != nil || len(queue.messages) != len(test.qos)-acknowledged-1 {
				t.Fatalf("%s: %d are left in the queue, %v", name, len(queue.messages), err)
			}
		}
		if !slices.Equal(sent, test.sent) {
			t.Errorf("%s: sent %v, want %v", name, sent, test.sent)
		}
	}
}
