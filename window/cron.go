package window

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const maxExpressionLength = 1024

var shorthands = map[string]string{
	"@YEARLY":   "0 0 0 1 1 ?",
	"@ANNUALLY": "0 0 0 1 1 ?",
	"@MONTHLY":  "0 0 0 1 * ?",
	"@WEEKLY":   "0 0 0 ? * SUN",
	"@DAILY":    "0 0 0 * * ?",
	"@MIDNIGHT": "0 0 0 * * ?",
	"@HOURLY":   "0 0 * * * ?",
}

// ParseCron reads six or seven Quartz fields, five Unix fields, or a shorthand
// such as @daily.
func ParseCron(expression string, zone *time.Location) (*Schedule, error) {
	if len(expression) > maxExpressionLength {
		return nil, fmt.Errorf("a cron expression has at most %d characters", maxExpressionLength)
	}
	text := strings.ToUpper(strings.TrimSpace(expression))
	if strings.HasPrefix(text, "@") {
		text = shorthands[text]
		if text == "" {
			return nil, errors.New("the shorthands are @hourly, @daily, @midnight, @weekly, @monthly and @yearly; " +
				"for a fixed interval use time")
		}
	}
	fields := strings.Fields(text)
	unix := len(fields) == 5
	switch {
	case unix && strings.Contains(text, "?"):
		return nil, errors.New("five fields with a ? are neither Unix cron nor Quartz; Quartz has six, seconds first")
	case unix:
		fields = slices.Concat([]string{"0"}, fields, []string{"*"})
	case len(fields) == 6:
		fields = append(fields, "*")
	case len(fields) != 7:
		return nil, fmt.Errorf("it has %d fields; write second, minute, hour, day of month, month, day of week "+
			"and optionally year, as in \"0 0/15 * * * ?\"", len(fields))
	}
	return newSchedule(expression, fields, unix, zone)
}

// newSchedule takes seven fields. It spells each out as a plain list, the one
// form that Quartz and robfig/cron agree on.
func newSchedule(text string, fields []string, unix bool, zone *time.Location) (*Schedule, error) {
	seconds, secondsErr := secondField.values(fields[0])
	minutes, minutesErr := minuteField.values(fields[1])
	hours, hoursErr := hourField.values(fields[2])
	months, monthsErr := monthField.values(fields[4])
	years, yearsErr := yearField.values(fields[6])
	parseDays := parseQuartzDays
	if unix {
		parseDays = parseUnixDays
	}
	days, daysErr := parseDays(fields[3], fields[5])
	for _, err := range []error{secondsErr, minutesErr, hoursErr, daysErr, monthsErr, yearsErr} {
		if err != nil {
			return nil, err
		}
	}
	parser := cron.NewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)
	readings, err := parser.Parse(strings.Join([]string{
		"TZ=UTC", list(seconds), list(minutes), list(hours), list(days.ofMonth), list(months), list(days.ofWeek),
	}, " "))
	if err != nil {
		return nil, err
	}
	return &Schedule{text: text, readings: readings, day: days.filter, years: years, everyHour: len(hours) == 24, zone: zone}, nil
}

func list(values []int) string {
	if values == nil {
		return "*"
	}
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = strconv.Itoa(v)
	}
	return strings.Join(texts, ",")
}
