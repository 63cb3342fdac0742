package ref

// Cause says why a pipeline cannot take a message.
type Cause uint8

// The causes. Their labels appear in metrics.
const (
	NoCause Cause = iota
	NotJSON
	Missing
	Null
	NotScalar
	NotNumber
	NoLevel
	BadTopic
	Loop
	Oversize
	ScheduleEnded
	Rejected
	// Causes is one more than the last cause.
	Causes
)

var causes = [Causes]struct{ label, phrase string }{
	NotJSON:       {"not_json", "cannot be read: the payload is not a JSON object or array"},
	Missing:       {"missing_field", "is missing"},
	Null:          {"null_field", "is null"},
	NotScalar:     {"not_scalar", "is an object or array, not a single value"},
	NotNumber:     {"not_a_number", "is not a finite number"},
	NoLevel:       {"missing_level", "is past the topic's last level"},
	BadTopic:      {"bad_output_topic", "gives a topic that is empty or too long for MQTT"},
	Loop:          {"loop", "gives a topic that would bring the message back into this pipeline"},
	Oversize:      {"too_large", "is larger than limits.payload"},
	ScheduleEnded: {"schedule_ended", "has no further time"},
	Rejected:      {"rejected", "was rejected by the broker"},
}

// String returns the cause's label.
func (c Cause) String() string { return causes[c].label }

// Fault is a cause and what it concerns. It is a value and not an error so that
// a flood of bad messages allocates nothing. The zero Fault means success.
type Fault struct {
	Subject string
	Cause   Cause
}

// Failed reports whether there is a fault.
func (f Fault) Failed() bool { return f.Cause != NoCause }

// String says what is wrong, without quoting the payload.
func (f Fault) String() string { return f.Subject + " " + causes[f.Cause].phrase }
