package report

import (
	"fmt"
	"time"

	"weir/internal/offline/cost"
	"weir/internal/offline/replay"
)

// markData is a cost.Mark for the page's script, in milliseconds.
type markData struct {
	Start int64 `json:"start"`
	// End is nil for a glitch, and for an alarm that never ended.
	End *int64 `json:"end,omitempty"`
}

// mostMarks of each kind are drawn, shared among the pipelines, and mostRows of them listed for each.
const mostMarks, mostRows = 10_000, 100

// marksByGroup uses the groups' names as the page has them.
func marksByGroup(marks *cost.Marks, pipelines int) map[string][]markData {
	byGroup := map[string][]markData{}
	for _, mark := range marks.List[:min(len(marks.List), mostMarks/pipelines)] {
		data := markData{Start: mark.Start.UnixMilli()}
		if !mark.End.IsZero() {
			data.End = new(mark.End.UnixMilli())
		}
		byGroup[replay.Label(mark.Group)] = append(byGroup[replay.Label(mark.Group)], data)
	}
	return byGroup
}

// markTable lists the marks of one kind, which serves routes and payloads without a number too.
type markTable struct {
	ID, Title string
	Rows      [][]string
}

func markTables(summary *replay.Summary) (tables []markTable) {
	text := func(t time.Time) string { return t.UTC().Format(time.DateTime) }
	alarms := markTable{ID: "alarms", Rows: [][]string{{"pipeline", "group", "alarm", "on from (UTC)", "until"}}}
	glitches := markTable{ID: "glitches", Rows: [][]string{{"pipeline", "group", "payload", "at (UTC)"}}}
	var alarmCount, glitchCount int
	for i := range summary.Pipelines {
		p := &summary.Pipelines[i]
		alarmCount, glitchCount = alarmCount+p.Cost.Alarms.Count, glitchCount+p.Cost.Glitches.Count
		for _, mark := range p.Cost.Alarms.List[:min(len(p.Cost.Alarms.List), mostRows)] {
			until := "the end"
			if !mark.End.IsZero() {
				until = text(mark.End)
			}
			alarms.Rows = append(alarms.Rows, []string{p.Name, replay.Label(mark.Group), replay.Label(mark.Text), text(mark.Start), until})
		}
		for _, mark := range p.Cost.Glitches.List[:min(len(p.Cost.Glitches.List), mostRows)] {
			glitches.Rows = append(glitches.Rows, []string{p.Name, replay.Label(mark.Group), replay.Label(mark.Text), text(mark.Start)})
		}
	}
	add := func(table markTable, title string, count int) {
		table.Title = fmt.Sprintf("%s: %d", title, count)
		if listed := len(table.Rows) - 1; listed < count {
			table.Title += fmt.Sprintf(", of which the first %d are listed", listed)
		}
		if count > 0 {
			tables = append(tables, table)
		}
	}
	add(alarms, "Alarms", alarmCount)
	add(glitches, "Dropped as glitches", glitchCount)
	return tables
}
