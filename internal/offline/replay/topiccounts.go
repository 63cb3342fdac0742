package replay

import (
	"cmp"
	"slices"
	"strings"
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

	byTopic map[string]*topicCount
	bytes   int
}

type topicCount struct {
	Topic    string `json:"topic"`
	Messages int    `json:"messages"`
}

func (c *topicCounts) add(topic string) {
	c.total++
	if known := c.byTopic[topic]; known != nil {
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
		c.byTopic = map[string]*topicCount{}
	}
	topic = strings.Clone(topic)
	c.byTopic[topic] = &topicCount{topic, 1}
	c.bytes += len(topic) + bytesPerCount
}

func (c *topicCounts) makeRoom() {
	c.approximate = true
	for topic, count := range c.byTopic {
		count.Messages--
		if count.Messages == 0 {
			delete(c.byTopic, topic)
			c.bytes -= len(topic) + bytesPerCount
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
		return cmp.Compare(a.Topic, b.Topic)
	})
	return counts[:min(len(counts), busiestTopics)]
}
