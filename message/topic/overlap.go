package topic

import (
	"slices"
	"strings"
)

// Overlap reports whether some topic matches both plain filters.
func Overlap(a, b string) bool {
	if strings.HasPrefix(a, "$") != strings.HasPrefix(b, "$") {
		return false
	}
	for {
		levelA, restA, moreA := strings.Cut(a, "/")
		levelB, restB, moreB := strings.Cut(b, "/")
		if levelA == "#" || levelB == "#" {
			return true
		}
		if levelA != levelB && levelA != "+" && levelB != "+" {
			return false
		}
		if !moreA || !moreB {
			return moreA == moreB || restA == "#" || restB == "#"
		}
		a, b = restA, restB
	}
}

// Disjoint returns sorted filters that match every topic that the given ones
// match, and none twice. Filters that overlap in part become one wider filter:
// a/+/c and a/b/+ give a/+/+. Only filters of the same share are merged.
func Disjoint(filters []string) []string {
	// A filter that has been merged into a wider one stays in its share's index, and is blank here.
	var set []string
	shares := map[string]*Index{}
	for _, filter := range slices.Compact(slices.Sorted(slices.Values(filters))) {
		share, plain := Unshare(filter)
		if shares[share] == nil {
			shares[share] = &Index{}
		}
		for merging := true; merging; {
			merging = false
			for _, i := range shares[share].Overlapping(plain) {
				if set[i] != "" && Overlap(plain, Plain(set[i])) {
					plain, set[i], merging = widen(plain, Plain(set[i])), "", true
				}
			}
		}
		shares[share].Add(plain, len(set))
		if share != "" {
			plain = sharePrefix + share + "/" + plain
		}
		set = append(set, plain)
	}
	set = slices.DeleteFunc(set, func(filter string) bool { return filter == "" })
	slices.Sort(set)
	return set
}

// widen returns the narrowest filter that covers two overlapping ones.
func widen(a, b string) string {
	levelsA, levelsB := strings.Split(a, "/"), strings.Split(b, "/")
	var levels []string
	for i := range max(len(levelsA), len(levelsB)) {
		if i == len(levelsA) || i == len(levelsB) || levelsA[i] == "#" || levelsB[i] == "#" {
			levels = append(levels, "#")
			break
		}
		if levelsA[i] == levelsB[i] {
			levels = append(levels, levelsA[i])
		} else {
			levels = append(levels, "+")
		}
	}
	return strings.Join(levels, "/")
}

// Common returns the filter for the topics that match both of two overlapping plain filters.
func Common(a, b string) string {
	levelsA, levelsB := strings.Split(a, "/"), strings.Split(b, "/")
	for i := range min(len(levelsA), len(levelsB)) {
		switch {
		case levelsA[i] == "#":
			return strings.Join(append(levelsA[:i], levelsB[i:]...), "/")
		case levelsB[i] == "#":
			return strings.Join(levelsA, "/")
		case levelsA[i] == "+":
			levelsA[i] = levelsB[i]
		}
	}
	return strings.Join(levelsA[:min(len(levelsA), len(levelsB))], "/")
}

// Covers reports whether the plain filter wide matches every topic that narrow does.
func Covers(wide, narrow string) bool { return Overlap(wide, narrow) && widen(wide, narrow) == wide }
