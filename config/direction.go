package config

import (
	"slices"
	"strings"

	"weir/message"
	"weir/processor"
)

// readDirection leaves the Default where the word means the same.
func (p *locatedPipeline) readDirection(cfg *Config) {
	key := p.keys.Get("direction")
	if !key.Present() {
		return
	}
	// A mistyped one counts as the usual, which spares it a second error about a loop.
	words := []string{"local", "up", "down"}
	if cfg.OutputBroker != nil {
		words = []string{"up", "down", "local"}
	}
	_ = p.Direction.UnmarshalText([]byte(key.Word(words...))) // Word gives one of them
	if p.Direction != processor.Local && cfg.OutputBroker == nil {
		key.Fail("%s needs a second broker; add output_broker, as in output_broker: {url: \"tcp://cloud:1883\"}", p.Direction)
	}
	if p.Direction == cfg.Topology().Resolve(processor.Default) {
		p.Direction = processor.Default
	}
	p.KeepsQoS = p.Direction == processor.Down && !p.keys.Get("qos").Present()
}

func (p *locatedPipeline) readRetain(cfg *Config) {
	key := p.keys.Get("retain")
	if key.YAML == nil || !strings.EqualFold(strings.TrimSpace(key.YAML.Value), "keep") {
		p.Retain = key.Boolean("keep")
		return
	}
	p.KeepsRetain = true
	// A replayed command would run again.
	p.ProcessRetained = p.ProcessRetained || (!p.keys.Get("retained").Present() && p.Direction != processor.Down)
	source := p.Direction.Source()
	if broker := cfg.BrokerOn(source); broker != nil && !broker.MQTT5 {
		key.Fail("keep needs MQTT 5, since 3.1.1 does not tell which live messages are retained; set version: 5 under %s", source)
	}
	if slices.ContainsFunc(p.From, isShared) {
		key.Fail("keep needs the retained messages, which a broker does not send to a $share; take the topics without it")
	}
}

// takingFrom returns the pipelines that read a side.
func takingFrom(side message.Side, pipelines []locatedPipeline) (chosen []*locatedPipeline) {
	for i := range pipelines {
		if pipelines[i].Direction.Source() == side {
			chosen = append(chosen, &pipelines[i])
		}
	}
	return chosen
}
