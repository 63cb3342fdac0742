package daemon

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"weir/internal/daemon/admin"
	"weir/internal/daemon/store"
	"weir/message"
	"weir/message/clock"
	"weir/message/ref"
	"weir/mqttio/outbound"
	"weir/processor"
)

// maxDamageShown bounds the status; the log has the rest.
const maxDamageShown = 8

// rejected is the cause of a fault whose subject says it all.
var rejected = &ref.Cause{Label: admin.Rejected}

// troubles remembers what has gone wrong, for the status.
type troubles struct {
	faults map[faultKey]latestFault
	// damaged counts the damaged files, and damage describes the first few.
	damaged uint64
	damage  []string
	shed    uint64
}

type faultKey struct {
	pipeline string
	cause    *ref.Cause
}

type latestFault struct {
	ref.Fault
	at clock.Instant
}

func (t *troubles) noteFault(pipeline string, fault ref.Fault, now clock.Instant) {
	if t.faults == nil {
		t.faults = map[faultKey]latestFault{}
	}
	t.faults[faultKey{pipeline, fault.Cause}] = latestFault{fault, now}
}

func (t *troubles) keepPipelines(specs []processor.Spec) {
	maps.DeleteFunc(t.faults, func(key faultKey, _ latestFault) bool {
		return !slices.ContainsFunc(specs, func(s processor.Spec) bool { return s.Name == key.pipeline })
	})
}

func (t *troubles) listFaults() (faults []admin.Fault) {
	for key, latest := range t.faults {
		faults = append(faults, admin.Fault{Pipeline: key.pipeline, Cause: key.cause.Label, Text: strings.TrimSpace(latest.String()), Last: latest.at.Wall()})
	}
	slices.SortFunc(faults, func(a, b admin.Fault) int {
		return cmp.Or(cmp.Compare(a.Pipeline, b.Pipeline), cmp.Compare(a.Cause, b.Cause))
	})
	return faults
}

func (t *troubles) noteDamage(damage store.Damage, log *logger) {
	if damage.Torn {
		log.Warn(damage.String())
		return
	}
	log.Error(damage.String())
	t.damaged++
	if len(t.damage) < maxDamageShown {
		t.damage = append(t.damage, damage.String())
	}
}

// noteShed takes the count of all messages that the inboxes have shed, and reports whether it has grown.
func (t *troubles) noteShed(shed uint64, now clock.Steady, log *logger) (more bool) {
	more = shed > t.shed
	if more {
		t.shed = shed
		log.warn(now, "input is paused, and more has come at QoS 0 than Weir can keep; it is lost", zap.Uint64("messages_in_all", shed))
	}
	return more
}

func (d *Loop) takeDamage() {
	for _, damage := range d.store.TakeDamage() {
		d.troubles.noteDamage(damage, d.log)
	}
}

func (d *Loop) noteRejected(now clock.Instant, side *side, event *outbound.Event) {
	place := "kept in rejected.jsonl, in the state directory"
	if !d.config.State.Enabled {
		place = "dropped, since state.enabled is false"
	}
	fault := ref.Fault{Subject: fmt.Sprintf("rejected by %s: %s; %s", side.name, event.Reason, place), Cause: rejected}
	for i := range event.Messages {
		d.engine.CountError(event.Messages[i].Pipeline, admin.Rejected)
		d.troubles.noteFault(event.Messages[i].Pipeline, fault, now)
	}
}

func (d *Loop) noteExpired(m *message.Queued, why string) {
	now := d.clock.Now()
	d.engine.NoteExpired(&m.Outgoing)
	d.troubles.noteFault(m.Pipeline, ref.Fault{Subject: "output", Cause: processor.Expired}, now)
	d.log.warn(now.Steady, why, zap.String("pipeline", m.Pipeline), topicField(m.Topic))
}
