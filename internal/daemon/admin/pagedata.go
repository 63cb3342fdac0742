package admin

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"weir/budget"
	"weir/processor"
)

// What the status page polls. Times are seconds before now, so the reader's clock need not agree with the daemon's.
type (
	pageData struct {
		Version      string           `json:"version"`
		Started      time.Time        `json:"started"`
		Uptime       float64          `json:"uptime"`
		NotReady     string           `json:"notReady"`
		NotReadyFor  float64          `json:"notReadyFor"`
		ReloadFailed bool             `json:"reloadFailed"`
		Warnings     []string         `json:"warnings"`
		Outbox       int              `json:"outbox"`
		Outboxes     []pageOutbox     `json:"outboxes"`
		OutboxLimit  int64            `json:"outboxLimit"`
		HeldBytes    int64            `json:"heldBytes"`
		Connections  []pageConnection `json:"connections"`
		Pipelines    []pagePipeline   `json:"pipelines"`
		Budget       *pageBudget      `json:"budget"`
	}
	pageBudget struct {
		Unit         string  `json:"unit"`
		Limit        int64   `json:"limit"`
		Spent        int64   `json:"spent"`
		Scale        float64 `json:"scale"`
		HighestScale float64 `json:"highestScale"`
		// Left is the time until the period ends.
		Left    float64 `json:"left"`
		Stopped bool    `json:"stopped"`
	}
	pageOutbox struct {
		Broker       string  `json:"broker"`
		Messages     int     `json:"messages"`
		Bytes        int64   `json:"bytes"`
		Oldest       float64 `json:"oldest"`
		ParkedTopics int     `json:"parkedTopics"`
		Reason       string  `json:"reason"`
	}
	pageConnection struct {
		Role       string  `json:"role"`
		Broker     string  `json:"broker"`
		Connected  bool    `json:"connected"`
		Problem    string  `json:"problem"`
		ProblemFor float64 `json:"problemFor"`
	}
	pagePipeline struct {
		Name        string      `json:"name"`
		Direction   string      `json:"direction"`
		Description []string    `json:"description"`
		In          uint64      `json:"in"`
		Out         uint64      `json:"out"` // what went to the outbox: Passed, and the errors that were sent on
		Passed      uint64      `json:"passed"`
		Delivered   uint64      `json:"delivered"`
		SetAside    uint64      `json:"setAside"`
		Blocked     uint64      `json:"blocked"`
		Urgent      uint64      `json:"urgent"`
		Saved       string      `json:"saved"`
		Held        int         `json:"held"`
		Groups      int         `json:"groups"`
		Early       uint64      `json:"early"`
		Errors      []pageError `json:"errors"`
		Notices     []string    `json:"notices"`
	}
	pageError struct {
		Cause string `json:"cause"`
		Count uint64 `json:"count"`
		Text  string `json:"text"`
		// Ago is nil if the time of the last one is not known.
		Ago *float64 `json:"ago"`
	}
)

func serveStatusJSON(w http.ResponseWriter, _ *http.Request, status *Status) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(newPageData(status, time.Now())) // it fails only if the client has gone
}

func newPageData(status *Status, now time.Time) pageData {
	data := pageData{
		Version: status.Version, Started: status.Started, Uptime: now.Sub(status.Started).Seconds(),
		NotReady: status.NotReady, NotReadyFor: status.NotReadyFor.Seconds(),
		ReloadFailed: status.ReloadFailed, Warnings: append([]string{}, status.Warnings...),
		OutboxLimit: status.Limits.Outbox, HeldBytes: status.HeldBytes,
		Outboxes: []pageOutbox{}, Connections: []pageConnection{}, Pipelines: []pagePipeline{},
	}
	if b := status.Budget; b != nil {
		data.Budget = &pageBudget{b.Unit.String(), b.Limit, b.Spent, b.Scale, b.Highest, b.Left.Seconds(), b.State != budget.Flowing}
	}
	for _, o := range status.Outboxes {
		data.Outbox += o.Messages
		data.Outboxes = append(data.Outboxes, pageOutbox{o.Broker, o.Messages, o.Bytes, o.Oldest.Seconds(), o.ParkedTopics, o.Reason})
	}
	for _, c := range status.Connections {
		data.Connections = append(data.Connections, pageConnection{c.Role, c.Broker, c.Connected, c.Problem, c.For.Seconds()})
	}
	for i := range status.Pipelines {
		p := &status.Pipelines[i]
		data.Pipelines = append(data.Pipelines, pagePipeline{
			Name: p.Name, Direction: p.Direction.String(), Description: status.Specs[i].Describe(p.Direction, now),
			In: p.Received, Out: p.Out(), Passed: p.Passed, Delivered: p.Delivered, SetAside: p.Errors[Rejected],
			Blocked: p.Blocked, Urgent: p.Urgent, Saved: p.MessagesSaved(),
			Held: p.Held, Groups: p.Groups, Early: p.OverGroups + p.OverHeld,
			Errors: pageErrors(p, status.Faults, now), Notices: pageNotices(p),
		})
	}
	return data
}

func pageErrors(p *processor.Stats, faults []Fault, now time.Time) []pageError {
	list := []pageError{}
	for _, cause := range slices.Sorted(maps.Keys(p.Errors)) {
		e := pageError{Cause: cause, Count: p.Errors[cause]}
		if i := slices.IndexFunc(faults, func(f Fault) bool { return f.Pipeline == p.Name && f.Cause == cause }); i >= 0 {
			e.Text, e.Ago = faults[i].Text, new(max(0, now.Sub(faults[i].Last).Seconds()))
		}
		if e.Count > 0 {
			list = append(list, e)
		}
	}
	return list
}

// pageNotices leaves out the hints, which may quote a payload.
func pageNotices(p *processor.Stats) []string {
	texts := []string{}
	for _, notice := range p.Notices {
		texts = append(texts, notice.Text)
	}
	return texts
}
