// Package paged holds long lists in pages, so that they grow without being copied
// and give memory back as they shrink.
package paged

const (
	pageBits = 11
	pageSize = 1 << pageBits
)

// List is a list whose order the caller does not rely on. The zero List is empty.
type List[T any] struct {
	pages  [][]T
	length int
}

// Len returns the number of items.
func (l *List[T]) Len() int { return l.length }

// At returns item i. The pointer is good until the list's length changes.
func (l *List[T]) At(i int) *T { return &l.pages[i>>pageBits][i&(pageSize-1)] }

// Grow adds a zero item at the end.
func (l *List[T]) Grow() {
	var zero T
	switch page := l.length >> pageBits; {
	case len(l.pages) == 0:
		l.pages = [][]T{{zero}} // most lists stay short
	case page == len(l.pages):
		l.pages = append(l.pages, make([]T, pageSize))
	case page == 0 && l.length == len(l.pages[0]):
		l.pages[0] = append(l.pages[0], zero)
	}
	l.length++
}

// Remove puts the last item in the place of item i.
func (l *List[T]) Remove(i int) {
	const maxIdle = 16
	var zero T
	l.length--
	*l.At(i) = *l.At(l.length)
	*l.At(l.length) = zero
	// Half a page of slack keeps a length that hovers from allocating.
	if last := len(l.pages) - 1; last > 0 && l.length < last*pageSize-pageSize/2 {
		l.pages[last], l.pages = nil, l.pages[:last]
	}
	if l.length == 0 && len(l.pages[0]) > maxIdle {
		l.pages = nil
	}
}
