package topic

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		filter, name string
		want         bool
	}{
		{"a/#", "a", true}, {"a/#", "a/b/c", true}, {"a/+", "a", false}, {"a/+", "a/", true},
		{"a/+", "a/b/c", false}, {"+/+", "/a", true}, {"a", "A", false}, {"a/b", "a", false},
		{"#", "$SYS/x", false}, {"+/x", "$SYS/x", false}, {"$SYS/#", "$SYS/x", true}, {"a/+/#", "a", false},
	} {
		if got := Match(c.filter, c.name); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.filter, c.name, got)
		}
	}
}

func TestCheckFilter(t *testing.T) {
	for _, bad := range []string{"", "a/#/b", "a+", "a/b#", "a\x00", "\xff", "$share/g", "$share//a", "$share/+/a"} {
		if CheckFilter(bad) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	for _, good := range []string{"#", "+", "/", "a//+/#", "$share/g/a/#", "küche/licht 1"} {
		if err := CheckFilter(good); err != nil {
			t.Errorf("%q: %v", good, err)
		}
	}
}

// TestAgainstEveryTopic compares Index, Overlap and Disjoint with Match over a
// small alphabet.
func TestAgainstEveryTopic(t *testing.T) {
	levels := []string{"a", "b", "c", "d", "e", "$s", ""}
	names := slices.Clone(levels)
	for i := 0; strings.Count(names[i], "/") < 2; i++ {
		for _, level := range levels {
			names = append(names, names[i]+"/"+level)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var index Index
		filters := make([]string, 2+random.IntN(10))
		for i := range filters {
			parts := make([]string, 1+random.IntN(3))
			for j := range parts {
				parts[j] = []string{"a", "b", "c", "d", "e", "$s", "+", "+"}[random.IntN(8)]
			}
			if random.IntN(4) == 0 {
				parts[len(parts)-1] = "#"
			}
			filters[i] = strings.Join(parts, "/")
			index.Add(filters[i], i)
		}
		disjoint, overlap := Disjoint(filters), false
		for _, name := range names {
			want := matching(filters, name)
			if got := index.Lookup(name, nil); !slices.Equal(got, want) {
				t.Fatalf("%q in %q: got %v, want %v", name, filters, got, want)
			}
			if copies := len(matching(disjoint, name)); copies > 1 || copies < min(len(want), 1) {
				t.Fatalf("%q became %q, which gives %q %d times", filters, disjoint, name, copies)
			}
			both := len(matching(filters[:2], name)) == 2
			overlap = overlap || both
			if Overlap(filters[0], filters[1]) && Match(Common(filters[0], filters[1]), name) != both {
				t.Fatalf("Common(%q) is wrong about %q", filters[:2], name)
			}
		}
		if Overlap(filters[0], filters[1]) != overlap {
			t.Fatalf("Overlap(%q) is not %v", filters[:2], overlap)
		}
	}
}

func matching(filters []string, name string) (ids []int) {
	for i, filter := range filters {
		if Match(filter, name) {
			ids = append(ids, i)
		}
	}
	return ids
}

func TestDisjointWidensNoMoreThanItMust(t *testing.T) {
	got := Disjoint([]string{"a/+/c", "x/y", "a/b/+", "x/#", "z", "$share/g/s/1", "$share/g/s/+"})
	if want := []string{"$share/g/s/+", "a/+/+", "x/#", "z"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
