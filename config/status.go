package config

import (
	"errors"
	"fmt"

	"weir/message/form"
	"weir/message/topic"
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
