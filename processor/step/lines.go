package step

import (
	"cmp"
	"math"
	"slices"
	"time"

	"weir/message"
	"weir/message/clock"
	"weir/message/form"
	"weir/message/ref"
)

// lines keeps as few readings as it can such that the straight lines between them
// stay within a bound of all the others. It is the machinery of trend and track.
//
// It looks for a shortest path. The root is the last reading sent, and each held
// reading is a candidate for being kept, with a parent from which a line to it is
// known to fit. Each knows, on each axis, the slopes that a line from it may still
// have. Only lines that were checked are ever sent, so pruning the candidates, or
// forcing a choice among them, costs messages but never breaks the bound.
type lines struct {
	gauge
	maxWait time.Duration
	// point is the reading at hand, and axes is how it lies from one candidate.
	point []float64
	axes  []axis
}

// gauge is the geometry of a kind of step.
type gauge interface {
	// read fills point from m. Lines join only readings of the same shape, which
	// stands for all that is no number. It reports whether m has any of the fields.
	read(t Turn, m message.Message, point []float64) (shape ref.Digest, found bool)
	// measure fills axes, and reports whether a line from one point may reach or pass the other.
	measure(from, to []float64, scale float64, axes []axis) bool
}

// axis has a reading's offset from a candidate, and how far a line may miss it.
type axis struct{ offset, slack float64 }

const (
	maxCandidates  = 8
	defaultMaxWait = 15 * time.Minute
)

func readMaxWait(m form.Mapping) time.Duration {
	return cmp.Or(m.Get("max_wait").Duration(), defaultMaxWait)
}

func startLines(g gauge, maxWait time.Duration, coordinates, axes int) Step {
	return start[tree](&lines{gauge: g, maxWait: maxWait, point: make([]float64, coordinates), axes: make([]axis, axes)})
}

func lineTraits(fields ...ref.Reference) Traits {
	return Traits{ByGroup: true, FollowsTime: true, DrawsLines: true, Numbers: fields, Needs: NeedEach(ANumber, fields...)}
}

func (*lines) fits(tr *tree, held int) bool { return held == max(0, tr.newest()) }

func (l *lines) take(t Turn, tr *tree, m Item) Fate {
	t.Changed()
	now := t.Now().Steady
	shape, found := l.read(t, m.Message, l.point)
	if !found || tr.empty() || shape != tr.shape {
		l.flush(t, tr, "its line ends at a change")
		tr.clear()
		if found {
			tr.shape = shape
			tr.add(now, orphaned, l.point, len(l.axes))
		}
		if m.Urgent {
			return t.Pass(m, "")
		}
		return t.Pass(m, "no line leads to it")
	}
	tr.add(now, l.narrow(tr, now, t.Scale()), l.point, len(l.axes))
	fate := hold(t, m)
	if m.Urgent {
		l.flush(t, tr, "its line ends at an urgent message")
	} else {
		l.prune(t, tr)
	}
	return fate
}

// narrow makes every line pass by the reading at hand, and returns its parent: of
// those from which a line reaches it, the latest with the fewest hops.
func (l *lines) narrow(tr *tree, now clock.Steady, scale float64) (parent int) {
	parent = tr.newest() // nothing lies between, so any line will do
	stride := tr.stride()
	for i := tr.newest(); i >= 0; i-- {
		if n := &tr.nodes[i]; !n.closed {
			numbers := tr.numbers[i*stride:][:stride]
			point, slopes := numbers[:len(l.point)], numbers[len(l.point):]
			if !l.measure(point, l.point, scale, l.axes) {
				n.closed = true
			} else if n.narrow(slopes, l.axes, float64(now-n.at)) && n.hops < tr.nodes[parent].hops {
				parent = i
			}
		}
	}
	return parent
}

// narrow makes the node's lines pass by a reading, and reports whether one of them
// could end there. Slopes has the lowest and highest of each axis in turn.
func (n *node) narrow(slopes []float64, axes []axis, elapsed float64) (reaches bool) {
	if elapsed == 0 { // there is no slope, and the line is the earlier value
		n.closed, n.room = slices.ContainsFunc(axes, func(a axis) bool { return math.Abs(a.offset) > a.slack }), 1
		return true
	}
	// Which axis is the tightest changes all the time, so these are folded without branches.
	margin, room := math.Inf(1), math.Inf(1)
	for i, a := range axes {
		low, high, slope := slopes[2*i], slopes[2*i+1], a.offset/elapsed
		margin = min(margin, slope-low, high-slope)
		low, high = max(low, (a.offset-a.slack)/elapsed), min(high, (a.offset+a.slack)/elapsed)
		slopes[2*i], slopes[2*i+1], room = low, high, min(room, (high-low)/a.slack)
	}
	n.closed, n.room = !(room >= 0), float32(room*elapsed/2)
	return margin >= 0
}

const withinBound = "a line between the kept readings passes it within the bound"

// prune drops the candidates that lead nowhere or are too many, and sends those that are sure.
func (l *lines) prune(t Turn, tr *tree) {
	for {
		switch deadEnd := tr.deadEnd(); {
		case deadEnd > 0:
			dropCandidate(t, tr, deadEnd)
		case tr.nodes[0].closed && tr.nodes[0].children == 1:
			advance(t, tr, "no longer line fits")
		case tr.newest() > maxCandidates:
			makeRoom(t, tr, tr.leastPromising())
		default:
			l.wait(t, tr)
			return
		}
	}
}

func makeRoom(t Turn, tr *tree, spare int) {
	if spare > 0 {
		dropCandidate(t, tr, spare)
	} else {
		advance(t, tr, "no more readings can be held")
	}
}

func (l *lines) wait(t Turn, tr *tree) {
	if tr.newest() > 0 {
		t.SetTimer(tr.nodes[0].next.Add(l.maxWait))
	} else {
		t.StopTimer()
	}
}

func (l *lines) expire(t Turn, tr *tree, _ clock.Steady) {
	advance(t, tr, "max_wait has ended its line")
	l.prune(t, tr)
}

func (l *lines) release(t Turn, tr *tree) { l.flush(t, tr, releasedEarly) }

// flush sends the whole path to the newest reading, which becomes the root.
func (*lines) flush(t Turn, tr *tree, why string) {
	for tr.newest() > 0 {
		advance(t, tr, why)
	}
	t.StopTimer()
}

func dropCandidate(t Turn, tr *tree, i int) {
	tr.remove(i)
	t.BlockHeld(i-1, withinBound)
}

// advance sends the first hop of the newest reading's path, as the new root, and
// drops all that does not descend from it.
func advance(t Turn, tr *tree, why string) {
	branch := tr.branch()
	kept := 0
	for _, descends := range branch[1:len(tr.nodes)] {
		if descends {
			kept++
		} else {
			dropCandidate(t, tr, kept+1)
		}
	}
	tr.remove(0)
	t.Pass(t.Unhold(0), why)
}
