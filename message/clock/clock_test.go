package clock

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestResume(t *testing.T) {
	noon := time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	saved := At(noon)
	for downtime, want := range map[time.Duration]time.Duration{time.Hour: time.Hour, -50 * 8766 * time.Hour: 0} {
		resumed := saved.Resume(noon.Add(downtime))
		if got := resumed.Steady.Sub(saved.Steady); got != want || !resumed.Wall().Equal(noon.Add(downtime)) {
			t.Errorf("after %v: %v elapsed and the wall shows %v", downtime, got, resumed.Wall())
		}
	}
}

func TestSettingTheClockMovesOnlyWallTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var set time.Duration
		system := NewSystem(Instant{}, Source{Machine().Elapsed, func() time.Time { return time.Now().Add(set) }})
		before := system.Now()
		set = time.Millisecond
		if system.Now() != before {
			t.Error("jitter counted as a step")
		}
		set = 24 * time.Hour
		after := system.Now()
		if after.Steady != before.Steady || after.Wall().Sub(before.Wall()) != set {
			t.Errorf("from %+v to %+v", before, after)
		}
	})
}
