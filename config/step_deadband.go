package config

import (
	"fmt"
	"strings"
	"time"

	"weir/message/form"
	"weir/message/ref"
)

// Deadband passes changes. With no Fields it compares the whole JSON payload but
// for the members in Ignore.
type Deadband struct {
	Fields []ref.Reference `json:"field,omitempty"`
	Ignore []string        `json:"ignore,omitempty"`
	// Change is a decimal number, or empty to compare text.
	Change    string        `json:"change,omitempty"`
	Percent   bool          `json:"percent,omitempty"`
	Heartbeat time.Duration `json:"heartbeat,omitempty"`
}

func readDeadband(n form.Node) Deadband {
	m := n.Mapping("field", "change", "ignore", "heartbeat")
	d := Deadband{
		Fields:    form.ParsedEach(m.Get("field").SomeItems(), parseField),
		Ignore:    form.ParsedEach(m.Get("ignore").Items(), parseMemberName),
		Heartbeat: m.Get("heartbeat").Duration(),
	}
	d.Change, d.Percent = strings.CutSuffix(form.Parsed(m.Get("change"), parseChange), "%")
	switch ignore := m.Get("ignore"); {
	case ignore.Present() && (m.Get("field").Present() || m.Get("change").Present()):
		ignore.Fail("ignore compares the whole payload; remove it, or remove field and change")
	case !ignore.Present() && len(d.Fields) == 0:
		d.Fields = []ref.Reference{ref.WholePayload()}
	}
	return d
}

func parseChange(text string) (string, error) {
	amount, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, ok := ref.ParseNumber(amount)
	if !ok || n.Float() < 0 {
		return "", fmt.Errorf("%q is not accepted; write a number from 0 up, such as 0.5, or a share, such as 2%%", text)
	}
	if percent {
		return n.String() + "%", nil
	}
	return n.String(), nil
}

// parseMemberName reads a reference to a top-level field as that field's name.
func parseMemberName(text string) (string, error) {
	if _, err := parseField(text); err != nil {
		return "", err
	}
	name := strings.TrimPrefix(text, "payload.")
	if strings.Count(name, ".") > strings.Count(name, `\.`) {
		return "", fmt.Errorf(`%q is a nested field; ignore takes top-level fields, with \. for a dot in a name`, text)
	}
	return strings.ReplaceAll(name, `\.`, "."), nil
}

func (d Deadband) describe() string {
	subject := form.JoinWords(form.Texts(d.Fields), "or")
	if len(d.Fields) == 0 {
		subject = "the payload"
		if len(d.Ignore) > 0 {
			subject += ", apart from " + form.JoinWords(d.Ignore, "and") + ","
		}
	}
	text := "passes a message when " + subject + " differs"
	if d.Change != "" {
		text += " by at least " + d.Change
	}
	if d.Percent {
		text += "%"
	}
	text += " from the last one passed"
	if d.Heartbeat > 0 {
		text += ", or when that was " + form.FormatDuration(d.Heartbeat) + " ago"
	}
	return text
}
