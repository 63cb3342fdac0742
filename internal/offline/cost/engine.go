package cost

import (
	"time"

	"github.com/tidwall/gjson"

	"weir/message/ref"
	"weir/processor"
)

func ownTime(effect *processor.Effect) time.Time { return effect.At.Wall() }

func timeField(*processor.Spec) string { return "" }

func stepNumbers(*processor.Spec) []ref.Reference { return nil }

func specRoute(*processor.Spec) (latitude, longitude ref.Reference, tracks bool) { return }

func eachNumber(payload string, visit func(name string, value float64)) {
	if n, ok := ref.ParseNumber(payload); ok {
		visit("payload", n.Float())
	} else if ref.IsJSON(payload) {
		gjson.Parse(payload).ForEach(func(key, value gjson.Result) bool {
			if n, ok := ref.ParseNumber(value.Raw); ok {
				visit(key.String(), n.Float())
			}
			return true
		})
	}
}
