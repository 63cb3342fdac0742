package budget

import (
	"math"
	"testing"
	"time"

	"weir/message/clock"
)

// site is an account of 1,000 messages a day, and its machine's clocks.
type site struct {
	*Account
	t   *testing.T
	now clock.Instant
}

func openAt(t *testing.T, sinceMidnight time.Duration) *site {
	now := clock.At(time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC).Add(sinceMidnight))
	return &site{Open(Terms{Plan: mustParse(t, "1000 messages/day"), MaxScale: 10}, Saved{}, now, 0), t, now}
}

func (s *site) pass(d time.Duration) {
	s.now.Steady = s.now.Steady.Add(d)
	s.Advance(s.now, 0)
}

func (s *site) setClock(step time.Duration) {
	s.now.Skew += step
	s.pass(0)
}

func (s *site) expect(spent, limit int64) {
	s.t.Helper()
	if p := s.Period(); p.Spent != spent || p.Limit != limit {
		s.t.Errorf("%d of %d are spent, want %d of %d", p.Spent, p.Limit, spent, limit)
	}
}

func TestTheFirstPeriodHasItsShareAndNothingCarriesOver(t *testing.T) {
	for opened, limit := range map[time.Duration]int64{0: 1000, 18 * time.Hour: 250, day - time.Second: 10} {
		s := openAt(t, opened)
		s.Spend(5)
		s.expect(5, limit)
		s.pass(day - opened)
		s.expect(0, 1000)
	}
}

func TestSettingTheClockRenewsNothingBeforeThePeriodsTimeHasRun(t *testing.T) {
	for _, step := range []time.Duration{-1000 * day, -day, -time.Hour, 20 * time.Hour, 1000 * day} {
		s := openAt(t, 0)
		s.pass(10 * time.Hour)
		s.Spend(900)
		s.setClock(step)
		s.pass(time.Hour)
		s.setClock(-step)
		s.pass(13*time.Hour - 1)
		s.expect(900, 1000)
		s.pass(1)
		s.expect(0, 1000)
	}
}

func TestWhatIsSpentUnderALaterDateCountsInBothPeriods(t *testing.T) {
	s := openAt(t, 0)
	s.Spend(300)
	s.pass(20 * time.Hour)
	s.setClock(10 * time.Hour)
	s.Spend(50)
	s.expect(350, 1000)
	s.pass(4 * time.Hour)
	s.expect(50, 1000)
}

func TestAPeriodInTheFutureEndsOnceItsLengthHasRun(t *testing.T) {
	s := openAt(t, 1000*day)
	s.Spend(1000)
	s.setClock(-1000*day + 6*time.Hour)
	s.pass(day - 1)
	s.expect(1000, 1000)
	s.pass(1)
	s.expect(0, 750)
}

func TestNewTermsKeepWhatIsSpent(t *testing.T) {
	for text, want := range map[string][2]int64{"2000 messages/day": {400, 2000}, "7000 messages/week": {400, 7000}, "1MB/day": {0, 500_000}} {
		s := openAt(t, 0)
		s.Spend(400)
		s.pass(12 * time.Hour)
		s.Account = Open(Terms{Plan: mustParse(t, text), KeepAlive: time.Hour, MaxScale: 1}, s.Save(), s.now, 0)
		s.expect(want[0], want[1])
	}
}

func TestOnlyUrgentOutputHasTheReserve(t *testing.T) {
	s := openAt(t, 0)
	for _, c := range []struct {
		urgent bool
		spent  int64
		state  State
	}{{false, 980, Stopped}, {true, 1000, Exhausted}} {
		for s.Admit(1, 0, c.urgent) {
			s.Spend(1)
		}
		if s.expect(c.spent, 1000); s.State() != c.state {
			t.Errorf("the state is %v, want %v", s.State(), c.state)
		}
	}
}

// Traffic here is so many messages a day at scale 1, and falls with the square root of the scale, unlike what the control supposes.
func TestTheScaleFindsWhatFits(t *testing.T) {
	for _, c := range []struct{ traffic, leastSpent, scale float64 }{{900, 890, 1}, {1900, 900, 4.1}, {2700, 900, 8.3}} {
		s, owed, atNoon := openAt(t, 0), 0.0, 0.0
		for minute := range 24*60 - 1 {
			owed += c.traffic / (24 * 60) / math.Sqrt(s.Scale())
			s.Spend(int64(owed))
			owed -= math.Floor(owed)
			s.pass(time.Minute)
			if minute == 12*60 {
				atNoon = s.Scale()
			}
		}
		p := s.Period()
		if float64(p.Spent) < c.leastSpent || p.Spent > 980 || math.Abs(atNoon/c.scale-1) > 0.15 || (c.scale == 1 && p.Highest > 1) || s.ForeseesStop() {
			t.Errorf("%+v spends %d, with a scale of %v at noon and %v at most", c, p.Spent, atNoon, p.Highest)
		}
	}
}

func TestWaitingOutputCountsAsSpent(t *testing.T) {
	s := openAt(t, 0)
	s.now.Steady = s.now.Steady.Add(time.Hour)
	if s.Advance(s.now, 2000); s.Scale() != 10 || !s.ForeseesStop() {
		t.Errorf("the scale is %v", s.Scale())
	}
}

func TestTheFirstBurstIsNoRate(t *testing.T) {
	s := openAt(t, 0)
	s.Spend(200)
	for range 1000 {
		s.pass(time.Minute)
	}
	if p := s.Period(); p.Highest > 1 {
		t.Errorf("the scale has reached %v", p.Highest)
	}
}

// An error is as large as the scale, and the best that hindsight could do is one scale throughout.
func TestAStormInTheLastQuarterCostsLessThanTwiceTheError(t *testing.T) {
	const minutes = 24*60 - 1
	s, owed, work, squares := openAt(t, 0), 0.0, 0.0, 0.0
	s.MaxScale = 1000
	for minute := range minutes {
		traffic := 4000.0 / minutes
		if minute > minutes*3/4 {
			traffic *= 4
		}
		owed, work, squares = owed+traffic/s.Scale(), work+traffic, squares+s.Scale()*s.Scale()
		s.Spend(int64(owed))
		owed -= math.Floor(owed)
		s.pass(time.Minute)
	}
	spent := float64(s.Period().Spent)
	if ratio := math.Sqrt(squares/minutes) / (work / spent); ratio > 2 || spent > 980 || spent < 850 {
		t.Errorf("the error is %.2f times the best, and %v are spent", ratio, spent)
	}
}
