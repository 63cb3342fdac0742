package suggest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"weir/message/topic"
)

// selectTopics returns few filters that take all of the families' topics and none of others.
func selectTopics(families []*family, others []string) (from, except []string) {
	var own []string
	var index topic.Index
	for i, f := range families {
		own = append(own, f.topics()...)
		for _, filter := range f.filters() {
			index.Add(filter, i)
		}
	}
	intruders := make([][]string, len(families))
	for _, name := range others {
		for _, i := range index.Lookup(name, nil) {
			intruders[i] = append(intruders[i], name)
		}
	}
	for i, f := range families {
		wide, exceptions := f.filters(), cover(intruders[i], own, false)
		if exact := cover(f.topics(), intruders[i], f.kind != documents); len(exact) <= len(wide)+len(exceptions) {
			wide, exceptions = exact, nil
		}
		from, except = append(from, wide...), append(except, exceptions...)
	}
	return distinct(from), distinct(except)
}

// filters match all of the family's topics, and maybe others.
func (f *family) filters() []string { return cover(f.topics(), nil, f.kind != documents) }

// cover returns filters that match all of own and none of others. It puts a wildcard at each level
// where own differ. If that takes too much, it divides them by the level that has the fewest values.
// IsBare says that only a topic tells what its payload is.
func cover(own, others []string, isBare bool) (filters []string) {
	if len(own) <= 1 {
		return own
	}
	parts := partition(own, func(name string) int { return strings.Count(name, "/") })
	if len(parts) == 1 {
		filter, divider, isSafe := generalize(own, isBare)
		others = slices.DeleteFunc(slices.Clone(others), func(name string) bool { return !topic.Match(filter, name) })
		if isSafe && len(others) == 0 {
			return []string{filter}
		}
		parts = partition(own, func(name string) string { return level(name, divider) })
	}
	for _, part := range parts {
		filters = append(filters, cover(part, others, isBare)...)
	}
	return filters
}

// generalize returns the narrowest filter for topics of one depth, and the level to divide them by.
// The filter is safe if the new topics that it may take are likely to be more devices of the same kind.
func generalize(topics []string, isBare bool) (filter string, divider int, isSafe bool) {
	const manyRoots, fleet = 5, 50
	pattern := strings.Split(topics[0], "/")
	fewest, unnumbered := len(topics)+1, false
	for i := range pattern {
		values := len(partition(topics, func(name string) string { return level(name, i) }))
		if values == 1 {
			continue
		}
		pattern[i] = "+"
		if values < fewest {
			divider, fewest = i, values
		}
		isNumbered := len(partition(topics, func(name string) string { return stem(level(name, i)) })) == 1
		if i == 0 && (len(pattern) == 1 || !isNumbered) && values < manyRoots {
			return "#", 0, false
		}
		unnumbered = unnumbered || (!isNumbered && values < fleet)
	}
	filter = strings.Join(pattern, "/")
	last := split(lastLevel(filter))
	tellsKind := (len(last) > 0 && !last.are(genericWords)) || split(filter).have(quantityWords)
	return filter, divider, !isBare || !unnumbered || tellsKind
}

func level(name string, index int) string {
	for range index {
		_, name, _ = strings.Cut(name, "/")
	}
	name, _, _ = strings.Cut(name, "/")
	return name
}

// partition gathers the items that have the same key, in the order of the keys.
func partition[T any, K cmp.Ordered](items []T, key func(T) K) (parts [][]T) {
	byKey := map[K][]T{}
	for _, item := range items {
		byKey[key(item)] = append(byKey[key(item)], item)
	}
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		parts = append(parts, byKey[k])
	}
	return parts
}
