package daemon

import (
	"strings"

	"go.uber.org/zap"

	"weir/config"
	"weir/message"
	"weir/message/clock"
)

// Reload takes what came of loading the file again. It changes nothing after an error, and otherwise cannot fail.
func (d *Loop) Reload(cfg *config.Config, err error) {
	if d.stop.phase != running {
		return
	}
	d.reloadFailed = err != nil
	if err != nil {
		for problem := range strings.Lines(err.Error()) {
			d.log.Error("the reload is refused, and the old configuration stays in force", zap.String("problem", strings.TrimSpace(problem)))
		}
		return
	}
	keepFixedSettings(cfg, d.config, d.log.Logger)
	d.configure(cfg)
	d.log.Info("reloaded", zap.Int("pipelines", len(cfg.Pipelines)))
}

// keepFixedSettings undoes the changes that only a restart can make.
func keepFixedSettings(cfg, old *config.Config, log *zap.Logger) {
	keep(log, "state.enabled", &cfg.State.Enabled, old.State.Enabled)
	keep(log, "state.dir", &cfg.State.Dir, old.State.Dir)
	keep(log, "http.listen", &cfg.HTTPListen, old.HTTPListen)
	keep(log, "log.format", &cfg.Log.JSON, old.Log.JSON)
}

func keep[T comparable](log *zap.Logger, key string, setting *T, inForce T) {
	if *setting != inForce {
		log.Warn("this setting changes only at a restart", zap.String("key", key))
		*setting = inForce
	}
}

// configure puts cfg in force.
func (d *Loop) configure(cfg *config.Config) {
	now, old := d.clock.Now(), d.config
	d.config, d.saver.state, d.loaded = cfg, cfg.State, d.world.Clock.Wall()
	d.log.configure(cfg.Log)
	d.returns = returns{}
	d.spending.configure(now, cfg.Budget)
	d.engine.Configure(now, cfg.Plan())
	var askAgain [len(message.Sides)][]string
	for _, s := range d.brokers.sides {
		// What belongs on a topic that is newly borrowed may have been sent long ago.
		if s.presence.configure(now.Steady, cfg.Statuses[s.name], cfg.BrokerOn(s.name) != nil) {
			for source, filters := range d.engine.CarryAgain(s.name) {
				askAgain[source] = append(askAgain[source], filters...)
			}
		}
	}
	const mayRetire = true // the first piece may have been the last
	d.outboxes.configure(cfg, mayRetire)
	d.dispatch(now, d.engine.Effects())
	d.troubles.keepPipelines(cfg.Pipelines)
	for _, warning := range cfg.Warnings(now.Wall()) {
		d.log.Warn("the configuration may not do what is meant", zap.Stringer("warning", warning))
	}
	if stranded := d.outboxes.stranded(); stranded > 0 {
		d.log.Warn(strandedWarning(stranded))
	}
	d.configureBrokers(now, old)
	d.askAgain(askAgain)
	d.followDestination(d.brokers.source)
	d.followDestination(d.brokers.uplink)
}

// configureBrokers follows a new configuration, and each change in what the retiring pipelines need.
func (d *Loop) configureBrokers(now clock.Instant, old *config.Config) {
	d.outboxes.configure(d.config, d.engine.IsRetiring())
	d.returns.filters = d.engine.FedFilters()
	c := change{old: old, cfg: d.config, fed: d.returns.filters, uplink: d.outboxes.retiringOutput == d.brokers.uplink}
	d.brokers.configure(now.Steady, c, func() { d.saver.secure(now) })
	for _, s := range d.brokers.sides {
		s.echoes.followSubscriptions()
	}
	d.board.pin(d.Status())
}
