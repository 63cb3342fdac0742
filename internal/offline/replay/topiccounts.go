package replay

import (
	"cmp"
	"slices"
	"strings"

	"weir/message"
)

const (
	// maxCountedBytes bounds the memory of a topicCounts, in which a topic takes bytesPerCount beside its name.
	maxCountedBytes, bytesPerCount = 4 << 20, 64
	busiestTopics                  = 10
)

// topicCounts finds the busiest topics in bounded memory, by the method of Misra and Gries: when it is
// full, every topic loses one message. A busy topic outlasts that, however late it first comes.
type topicCounts struct {
	total int
	// approximate says that it has been full, so a topic may have had more messages than its count.
	approximate bool

	byTopic map[sideTopic]*topicCount
	bytes   int
}

type sideTopic struct {
	side  message.Side
	topic string
}

type topicCount struct {
	Topic    string `json:"topic"`
	Messages int    `json:"messages"`
	// Broker is empty for broker.
	Broker string `json:"broker,omitempty"`
}

func (c *topicCounts) add(side message.Side, topic string) {
	c.total++
	if known := c.byTopic[sideTopic{side, topic}]; known != nil {
		known.Messages++
		return
	}
	if c.bytes >= maxCountedBytes {
		c.makeRoom()
	}
	if c.bytes >= maxCountedBytes {
		return
	}
	if c.byTopic == nil {
		c.byTopic = map[sideTopic]*topicCount{}
	}
	count := &topicCount{Topic: strings.Clone(topic), Messages: 1}
	if side != message.Broker {
		count.Broker = side.String()
	}
	c.byTopic[sideTopic{side, count.Topic}] = count
	c.bytes += len(topic) + bytesPerCount
}

func (c *topicCounts) makeRoom() {
	c.approximate = true
	for key, count := range c.byTopic {
		count.Messages--
		if count.Messages == 0 {
			delete(c.byTopic, key)
			c.bytes -= len(key.topic) + bytesPerCount
		}
	}
}

// busiest returns a few topics, the busiest first. It is never nil.
func (c *topicCounts) busiest() []topicCount {
	counts := make([]topicCount, 0, len(c.byTopic))
	for _, count := range c.byTopic {
		counts = append(counts, *count)
	}
	slices.SortFunc(counts, func(a, b topicCount) int {
		if a.Messages != b.Messages {
			return cmp.Compare(b.Messages, a.Messages)
		}
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Broker, b.Broker))
	})
	return counts[:min(len(counts), busiestTopics)]
}
