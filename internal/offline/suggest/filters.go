package suggest

import (
	"maps"
	"slices"
	"strings"

	"weir/message/topic"
)

// selectTopics returns few filters that take all of own and none of others. The
// exceptions spare all of pipeline, which includes own.
func selectTopics(own, pipeline, others []string) (from, except []string) {
	if len(own) == 1 {
		return own, nil
	}
	exact := cover(own, others)
	wide := cover(own, nil)
	intruders := slices.DeleteFunc(slices.Clone(others), func(name string) bool { return !topic.MatchAny(wide, name) })
	if except = cover(intruders, pipeline); len(wide)+len(except) < len(exact) {
		return wide, except
	}
	return exact, nil
}

// cover returns filters that match all of own and none of others.
func cover(own, others []string) (filters []string) {
	for _, sameDepth := range partition(own, func(name string) int { return strings.Count(name, "/") }) {
		filters = append(filters, coverDepth(sameDepth, others)...)
	}
	return filters
}

// coverDepth puts a wildcard at each level where own differ. If that takes too much, it
// divides them by the level that has the fewest values.
func coverDepth(own, others []string) (filters []string) {
	if len(own) == 1 {
		return own
	}
	pattern := strings.Split(own[0], "/")
	divider, fewest := 0, len(own)+1
	for i := range pattern {
		values := map[string]bool{}
		for _, name := range own {
			values[level(name, i)] = true
		}
		count := len(values)
		if count == 1 {
			continue
		}
		if i == 0 && !suitsWildcard(values, len(pattern)) {
			return coverParts(own, others, 0)
		}
		if pattern[i] = "+"; count < fewest {
			divider, fewest = i, count
		}
	}
	filter := strings.Join(pattern, "/")
	var intruders []string
	for _, name := range others {
		if topic.Match(filter, name) {
			intruders = append(intruders, name)
		}
	}
	if len(intruders) == 0 {
		return []string{filter}
	}
	return coverParts(own, intruders, divider)
}

// suitsWildcard reports whether first levels are many, or plainly devices. Otherwise a
// wildcard would only take from systems that the capture has not shown.
func suitsWildcard(roots map[string]bool, depth int) bool {
	const many = 5
	if depth == 1 {
		return len(roots) >= 2*many
	}
	stems := map[string]bool{}
	for root := range roots {
		stems[stem(root)] = true
	}
	return len(roots) >= many || len(stems) == 1
}

func coverParts(own, others []string, divider int) (filters []string) {
	for _, part := range partition(own, func(name string) string { return level(name, divider) }) {
		filters = append(filters, coverDepth(part, others)...)
	}
	return filters
}

func level(name string, index int) string {
	for range index {
		_, name, _ = strings.Cut(name, "/")
	}
	name, _, _ = strings.Cut(name, "/")
	return name
}

// partition gathers the names that have the same key, in the order of the keys.
func partition[K int | string](names []string, key func(string) K) (parts [][]string) {
	byKey := map[K][]string{}
	for _, name := range names {
		byKey[key(name)] = append(byKey[key(name)], name)
	}
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		parts = append(parts, byKey[k])
	}
	return parts
}
