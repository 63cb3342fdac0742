package config_test

import (
	"fmt"
	"testing"

	"weir/config"
)

func BenchmarkParse(b *testing.B) {
	for _, pipelines := range []int{100, 1000, 10_000} {
		text := []byte("pipelines:\n")
		for i := range pipelines {
			text = fmt.Appendf(text, "  - {name: p%d, from: site%[1]d/+/raw, steps: [window: {time: 1s}], to: '{topic}/thin'}\n", i)
		}
		b.Run(fmt.Sprint(pipelines), func(b *testing.B) {
			for b.Loop() {
				if _, err := config.Parse("c.yaml", text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
