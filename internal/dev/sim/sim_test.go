package sim

import (
	"flag"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 1000, "how many seeds to run")
	stride    = flag.Uint64("stride", 1, "the step from one seed to the next; multiples of 10 have a budget")
	fullTrace = flag.Bool("story", false, "print the whole trace of the first seed, and run no other")
)

func TestNoSeedBreaksARule(t *testing.T) {
	const maxFailures = 20
	if *fullTrace {
		story, broken := Run(*firstSeed, true)
		fmt.Print(story)
		if broken != nil {
			t.Fatal(broken)
		}
		return
	}
	var next, failures atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := next.Add(1) - 1; n < *seeds && failures.Load() < maxFailures; n = next.Add(1) - 1 {
				seed := *firstSeed + *stride*n
				if _, broken := Run(seed, false); broken != nil {
					t.Errorf("seed %d: %v%s", seed, broken, explain(seed, failures.Add(1) == 1))
				}
			}
		})
	}
	workers.Wait()
}

// explain returns the scenario, the faults and the log of a seed, if that is wanted.
func explain(seed uint64, wanted bool) string {
	if !wanted {
		return ""
	}
	story, _ := Run(seed, true)
	return fmt.Sprintf("\n%sFor all that happened: go test ./internal/dev/sim -v -run NoSeed -story -seed %d", excerpt(story), seed)
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	for seed := range uint64(40) {
		first, _ := Run(seed, true)
		if second, _ := Run(seed, true); first != second {
			t.Errorf("two runs of seed %d differ", seed)
		}
	}
}
