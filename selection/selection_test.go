package selection

import (
	"slices"
	"testing"
)

func TestAward(t *testing.T) {
	const peaks = First | Min | Max | Last
	for _, c := range []struct {
		selection Roles
		standing  Standing
		want      Roles
	}{
		{peaks, Standing{Opens: true, BelowMin: true, AboveMax: true}, peaks},
		{peaks, Standing{Opens: true, NoNumber: true}, First | Last | Gap},
		{First, Standing{NoNumber: true}, 0},
		{peaks, Standing{}, Last},
		{peaks, Standing{BelowMin: true}, Min | Last},
		{First | Max, Standing{AboveMax: true}, Max},
		{First | Max, Standing{BelowMin: true}, 0},
		{All | First, Standing{Opens: true}, All},
	} {
		if got := c.selection.Award(c.standing); got != c.want {
			t.Errorf("%v, %+v: got %v, want %v", c.selection.List(), c.standing, got.List(), c.want.List())
		}
	}
}

func TestYield(t *testing.T) {
	if got := (First | Last).Yield(Last | Max); got != First {
		t.Errorf("the first message keeps %v, want first", got.List())
	}
	if got := All.Yield(All); got != All {
		t.Errorf("under all a message keeps %v", got.List())
	}
}

func TestParse(t *testing.T) {
	if role, err := Parse("LaSt"); err != nil || !slices.Equal(role.List(), []string{"last"}) {
		t.Errorf("got %v, %v", role.List(), err)
	}
	if _, err := Parse("mean"); err == nil {
		t.Error("mean was accepted")
	}
}
