package daemon

import (
	"slices"
	"strings"
	"testing"
)

func TestAFloodOfBadMessagesIsLoggedAFewTimesAndCountedInFull(t *testing.T) {
	r := newRig(t).run("pipelines: [{name: p, from: in, to: 'out/{id}'}]")
	r.send(slices.Repeat([]string{"secret"}, 100)...)
	r.awaitAcks(100)
	if log := r.log.String(); strings.Count(log, "cannot read a message") != lineBurst || strings.Contains(log, "secret") || r.status().Pipelines[0].ErrorCount() != 100 {
		t.Errorf("%+v, and the log:\n%s", r.status().Pipelines[0], log)
	}
}
