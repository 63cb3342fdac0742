package processor

import "weir/message/clock"

// timer is the deadline of one step in one group.
type timer struct {
	at    clock.Steady
	order uint64
	stage *stage
	row   int32
}

func (t *timer) slot() *slot { return t.stage.slots.At(int(t.row)) }

func (t *timer) before(other *timer) bool {
	return t.at < other.at || (t.at == other.at && t.order < other.order)
}

// timerQueue is a binary heap that keeps each slot told of its timer's position.
// container/heap would allocate for every push.
type timerQueue []timer

func (q timerQueue) dueBy(now clock.Steady) bool {
	return len(q) > 0 && q[0].at <= min(now, clock.Never-1)
}

func (q *timerQueue) push(t timer) {
	*q = append(*q, t)
	q.replace(len(*q)-1, t)
}

func (q *timerQueue) remove(i int) {
	const minShrinkable = 1024
	timers := *q
	timers[i].slot().timer = 0
	last := len(timers) - 1
	moved := timers[last]
	timers[last] = timer{}
	timers = timers[:last]
	if i < last {
		timers.replace(i, moved)
	}
	if cap(timers) > minShrinkable && last < cap(timers)/4 {
		timers = append(make(timerQueue, 0, 2*last), timers...)
	}
	*q = timers
}

// replace puts t where the timer at i was, and moves it to its place.
func (q timerQueue) replace(i int, t timer) {
	for i > 0 && t.before(&q[(i-1)/2]) {
		q.put(i, q[(i-1)/2])
		i = (i - 1) / 2
	}
	q.sink(i, t)
}

func (q timerQueue) sink(i int, t timer) {
	for child := 2*i + 1; child < len(q); child = 2*i + 1 {
		if child+1 < len(q) && q[child+1].before(&q[child]) {
			child++
		}
		if !q[child].before(&t) {
			break
		}
		q.put(i, q[child])
		i = child
	}
	q.put(i, t)
}

func (q timerQueue) put(i int, t timer) {
	q[i] = t
	t.slot().timer = int32(i + 1)
}

// reorder restores the heap after deadlines were changed in place.
func (q timerQueue) reorder() {
	for i := len(q)/2 - 1; i >= 0; i-- {
		q.sink(i, q[i])
	}
}
