package cost

import (
	"time"

	"weir/message/ref"
	"weir/processor"
)

func ownTime(effect *processor.Effect) time.Time { return effect.At.Wall() }

func timeField(*processor.Spec) string { return "" }

func stepNumbers(*processor.Spec) []ref.Reference { return nil }

func specRoute(*processor.Spec) (latitude, longitude ref.Reference, tracks bool) { return }
