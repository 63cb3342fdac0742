package daemon

import (
	"io"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"weir/config"
	"weir/message/clock"
	"weir/message/ref"
	"weir/processor"
)

// The same line is logged lineBurst times at most in each linePeriod.
const (
	lineBurst  = 5
	linePeriod = time.Minute
)

// logger is the daemon's log. Its unexported methods are for the loop, and limit the rate of
// lines that a flood of messages could repeat without end. Fields are escaped in both formats,
// so text from outside goes in fields only.
type logger struct {
	*zap.Logger
	level  zap.AtomicLevel
	quotas map[line]*quota
}

// line is what makes two lines the same.
type line struct {
	text, pipeline, limit string
	cause                 *ref.Cause
}

type quota struct {
	since              clock.Steady
	logged, suppressed int
}

func newLogger(out io.Writer, settings config.Log) *logger {
	format := zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", MessageKey: "msg",
		EncodeTime: zapcore.ISO8601TimeEncoder, EncodeLevel: zapcore.LowercaseLevelEncoder,
		EncodeDuration: zapcore.StringDurationEncoder, ConsoleSeparator: "  ",
	}
	encoder := zapcore.NewConsoleEncoder(format)
	if settings.JSON {
		encoder = zapcore.NewJSONEncoder(format)
	}
	level := zap.NewAtomicLevelAt(settings.Level)
	return &logger{zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(out)), level)), level, map[line]*quota{}}
}

func (l *logger) configure(settings config.Log) {
	l.level.SetLevel(settings.Level)
	clear(l.quotas)
}

func (l *logger) debugging() bool { return l.level.Enabled(zap.DebugLevel) }

func topicField(name string) zap.Field {
	const maxLength = 256
	if len(name) > maxLength {
		name = name[:maxLength] + "…"
	}
	return zap.String("topic", name)
}

// spend takes one from the line's quota, and returns a logger for it, or nil if it is to be left out.
func (l *logger) spend(now clock.Steady, key line) *zap.Logger {
	q := l.quotas[key]
	if q == nil {
		q = &quota{since: now}
		l.quotas[key] = q
	}
	if now.Sub(q.since) >= linePeriod {
		q.since, q.logged = now, 0
	}
	if q.logged >= lineBurst {
		q.suppressed++
		return nil
	}
	log := l.Logger
	q.logged++
	if key.pipeline != "" {
		log = log.With(zap.String("pipeline", key.pipeline))
	}
	if q.suppressed > 0 {
		log, q.suppressed = log.With(zap.Int("not_logged_before", q.suppressed)), 0
	}
	return log
}

func (l *logger) warn(now clock.Steady, text string, fields ...zap.Field) {
	if log := l.spend(now, line{text: text}); log != nil {
		log.Warn(text, fields...)
	}
}

func (l *logger) info(now clock.Steady, text string) {
	if log := l.spend(now, line{text: text}); log != nil {
		log.Info(text)
	}
}

// report logs an effect that publishes nothing, if it is worth a line.
func (l *logger) report(now clock.Steady, effect *processor.Effect) {
	spend := func(text string) *zap.Logger {
		return l.spend(now, line{text: text, pipeline: effect.Pipeline, limit: effect.Reason, cause: effect.Fault.Cause})
	}
	switch effect.Kind {
	case processor.Failed:
		const text = "cannot read a message"
		if log := spend(text); log != nil {
			log.Warn(text, topicField(effect.Topic), zap.Stringer("cause", effect.Fault), zap.Stringer("reason", effect.Fault.Cause))
		}
	case processor.UnknownControl:
		const text = "a gate's control message says neither open (true, on, 1) nor closed (false, off, 0); the gate stays as it is"
		if log := spend(text); log != nil {
			log.Warn(text, topicField(effect.Topic))
		}
	case processor.GateGuesses:
		const text = "a gate goes by the position that it has, which may be out of date"
		if log := spend(text); log != nil {
			log.Warn(text, topicField(effect.Topic), zap.String("reason", effect.Reason))
		}
	case processor.ReleasedEarly:
		const text = "a limit is reached, so groups are released early: thinning is weaker, and nothing is lost"
		if log := spend(text); log != nil {
			log.Warn(text, zap.String("limit", effect.Reason))
		}
	case processor.Noticed:
		fields := []zap.Field{zap.String("pipeline", effect.Pipeline), zap.String("notice", effect.Notice.Text)}
		if hint := effect.Notice.Hint; hint != "" {
			fields = append(fields, zap.String("hint", hint))
		}
		l.Warn("this may be a mistake in the configuration", fields...)
	default:
	}
}
