package capture

import (
	"slices"
	"strings"
)

var (
	seriesHeaders = []string{"entity_id", "series", "topic"}
	// influxHeaders are the columns of InfluxDB 2 that are no tags.
	influxHeaders = []string{"", "result", "table", "_start", "_stop", "_time", "_value", "_field", "_measurement"}
	// envelopeHeaders are what a log of MQTT messages keeps beside each one.
	envelopeHeaders = []string{"id", "topic", "qos", "retain", "retained", "message"}
)

func columnsNamed(names []string, wanted ...string) (columns []int) {
	for column, name := range names {
		if isAmong(name, wanted) {
			columns = append(columns, column)
		}
	}
	return columns
}

// seriesColumns returns the columns whose cells are the levels of a row's topic.
func seriesColumns(names []string, above, sample []row) []int {
	measurement, field := columnsNamed(names, "_measurement"), columnsNamed(names, "_field")
	if len(measurement)+len(field) > 0 {
		return slices.Concat(measurement, influxTags(names, above), field)
	}
	isInflux1 := slices.Equal(columnsNamed(names, "name", "tags", "time"), []int{0, 1, 2})
	if isInflux1 && len(sample) > 0 && cellAt(sample[0].cells, 1) != "" {
		return []int{0, 1}
	}
	return columnsNamed(names, seriesHeaders...)
}

// influxTags returns the columns of tags, in the order of their names. Without _value the table
// is pivoted and has fields among them, which only the #group annotation tells apart.
func influxTags(names []string, above []row) (tags []int) {
	var group []string
	for _, r := range above {
		if strings.EqualFold(r.cells[0], "#group") {
			group = r.cells
		}
	}
	hasValue := len(columnsNamed(names, "_value")) > 0
	for column, name := range names {
		isTag := hasValue || strings.EqualFold(cellAt(group, column), "true") || isAmong(name, seriesHeaders)
		if isTag && !isAmong(name, influxHeaders) && !isAmong(name, timeHeaders) {
			tags = append(tags, column)
		}
	}
	slices.SortStableFunc(tags, func(a, b int) int { return strings.Compare(strings.ToLower(names[a]), strings.ToLower(names[b])) })
	return tags
}

// payloadColumn returns the column with the messages of an MQTT log, or none.
func payloadColumn(names []string, time timeColumns) int {
	if len(columnsNamed(names, "topic")) == 0 {
		return none
	}
	if payload := columnsNamed(names, "payload"); len(payload) > 0 {
		return payload[0]
	}
	// Beside readings, a message is only one more of them.
	for column, name := range names {
		if name != "" && column != time.main && column != time.timeOfDay && !isAmong(name, envelopeHeaders) {
			return none
		}
	}
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, "message") })
}

// seriesName returns "" for a row that names none.
func (h *header) seriesName(cells []string) string {
	if len(h.series) == 1 {
		return cellAt(cells, h.series[0])
	}
	levels := make([]string, len(h.series))
	for i, column := range h.series {
		levels[i] = cellAt(cells, column)
	}
	if filled(levels) == 0 {
		return ""
	}
	return strings.Join(levels, "/")
}
