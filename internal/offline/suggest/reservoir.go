package suggest

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// reservoir is a fair sample of all that was added to it, and the same in every run.
type reservoir[T any] struct {
	items  []T
	added  uint64
	random rand.PCG
}

func (r *reservoir[T]) add(item T, capacity int) {
	r.added++
	if len(r.items) < capacity {
		r.items = append(r.items, item)
	} else if place := r.random.Uint64() % r.added; place < uint64(capacity) {
		r.items[place] = item
	}
}

// quantile sorts values, and returns the one that a share of them lie below, or zero.
func quantile[T cmp.Ordered](values []T, share float64) (value T) {
	if len(values) == 0 {
		return value
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)-1)+0.5)]
}

func median[T cmp.Ordered](values []T) T { return quantile(values, 0.5) }
