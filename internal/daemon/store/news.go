package store

import "sync"

// news carries what the publishers' goroutines come upon to the store's.
type news struct {
	notify func()

	mutex       sync.Mutex
	rejected    []string
	damage      []Damage
	readFailure error
}

func (n *news) post(change func()) {
	n.mutex.Lock()
	change()
	n.mutex.Unlock()
	n.notify()
}

func (n *news) postRejected(pipeline string) {
	n.post(func() { n.rejected = append(n.rejected, pipeline) })
}

func (n *news) postDamage(d Damage) { n.post(func() { n.damage = append(n.damage, d) }) }

func (n *news) postReadFailure(err error) { n.post(func() { n.readFailure = err }) }

func take[T any](n *news, field *T) T {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	var nothing T
	taken := *field
	*field = nothing
	return taken
}

// TakeRejected returns the pipeline of each message set aside since the last call.
func (s *Store) TakeRejected() []string { return take(&s.news, &s.news.rejected) }

// TakeDamage returns the damage found since the last call. Open checks the log, and
// each segment is checked when its turn comes.
func (s *Store) TakeDamage() []Damage { return take(&s.news, &s.news.damage) }

// TakeReadFailure returns why an outbox could not be read since the last call, or nil.
// Its messages wait, and the publisher tries again.
func (s *Store) TakeReadFailure() error { return take(&s.news, &s.news.readFailure) }
