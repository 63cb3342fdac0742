package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"weir/message"
	"weir/message/form"
	"weir/message/topic"
	"weir/processor"
)

// Status says how Weir tells a broker's consumers that it is gone. The zero value tells nothing.
type Status struct {
	Topic, Offline string
	// Borrowed says that the topic has what a pipeline sends there while Weir is connected, and not online.
	Borrowed bool
}

func (s *settings) status(prefix string) Status {
	name, offline := s.get(prefix+"status.topic"), s.get(prefix+"status.offline")
	if !name.Present() {
		if offline.Present() {
			offline.Fail("there is no topic to publish it to; add topic beside it")
		}
		return Status{}
	}
	status := Status{Offline: "offline", Borrowed: offline.Present()}
	status.Topic = form.Parsed(name, func(text string) (string, error) {
		if strings.ContainsAny(text, "{}") || slices.Contains([]string{"true", "false", "on", "off"}, strings.ToLower(text)) {
			return "", fmt.Errorf("%q is not accepted; write one fixed topic, such as weir/status", text)
		}
		if err := topic.CheckName(text); err != nil {
			return "", fmt.Errorf("cannot publish to %q: %w", text, err)
		}
		return text, nil
	})
	if status.Borrowed {
		status.Offline = form.Parsed(offline, func(text string) (string, error) {
			if len(text) > topic.MaxLength {
				return "", errors.New("this is too long for a will")
			}
			return text, nil
		})
	}
	return status
}

// checkStatus warns of the form that borrows a topic, where the other seems to be meant.
func (s *settings) checkStatus(cfg *Config, side message.Side, pipelines []locatedPipeline) {
	status, key := cfg.Statuses[side], s.get(side.String()+".status.topic")
	isFed := slices.ContainsFunc(pipelines, func(p locatedPipeline) bool {
		return cfg.Topology().Resolve(p.Direction).Destination(processor.PublishOutput) == side && p.mayPublishTo(status.Topic)
	})
	if status.Borrowed && !isFed {
		key.Warn("with offline, the status borrows a topic that a pipeline publishes to, but none does, so it never says online; " +
			"for online and offline, write status: " + status.Topic)
	}
}

func (p *locatedPipeline) mayPublishTo(name string) bool {
	for _, template := range slices.Concat(p.To, p.UrgentTopics()) {
		if slices.ContainsFunc(p.From, func(from string) bool { return topic.Match(template.Reach(topic.Plain(from)), name) }) {
			return true
		}
	}
	return false
}
