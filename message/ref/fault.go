package ref

// Cause says why a message is an error. Each package declares its own, and they
// compare by identity.
type Cause struct {
	// Label appears in metrics, and Phrase after a Fault's subject.
	Label, Phrase string
}

// Why a reference or a template gives no value.
var (
	NotJSON   = &Cause{"not_json", "cannot be read: the payload is not a JSON object or array"}
	Missing   = &Cause{"missing_field", "is missing"}
	Null      = &Cause{"null_field", "is null"}
	NotScalar = &Cause{"not_scalar", "is an object or array, not a single value"}
	NoLevel   = &Cause{"missing_level", "is past the topic's last level"}
	BadTopic  = &Cause{"bad_output_topic", "gives a topic that is empty or too long for MQTT"}
)

// String returns the cause's label.
func (c *Cause) String() string { return c.Label }

// Fault is a cause and what it concerns. It is a value and not an error so that
// a flood of bad messages allocates nothing. The zero Fault means success.
type Fault struct {
	Subject string
	Cause   *Cause
}

// Failed reports whether there is a fault.
func (f Fault) Failed() bool { return f.Cause != nil }

// String says what is wrong, without quoting the payload.
func (f Fault) String() string { return f.Subject + " " + f.Cause.Phrase }
