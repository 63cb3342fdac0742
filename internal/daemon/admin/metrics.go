package admin

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"weir/budget"
	"weir/mqttio"
	"weir/processor"
)

// NewSyncHistogram returns the metric that the daemon times its disk syncs in.
func NewSyncHistogram() prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "weir_state_sync_duration_seconds",
		Help:    "Time taken to sync the state to disk.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 4, 8),
	})
}

func metricsHandler(extra []prometheus.Collector) func(http.ResponseWriter, *http.Request, *Status) {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	process.MustRegister(extra...)
	return func(w http.ResponseWriter, r *http.Request, status *Status) {
		daemon := prometheus.NewRegistry()
		daemon.MustRegister(statusCollector{status})
		// Compression would take a megabyte of memory, and CPU from the messages.
		promhttp.HandlerFor(prometheus.Gatherers{process, daemon}, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(w, r)
	}
}

type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func counter(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("weir_"+name, help, labels, nil), prometheus.CounterValue}
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("weir_"+name, help, labels, nil), prometheus.GaugeValue}
}

var (
	pipelineInfo  = gauge("pipeline_info", "Always 1.", "pipeline", "direction")
	received      = counter("messages_received_total", "Messages that the pipeline took.", "pipeline")
	published     = counter("messages_published_total", "Messages that passed every step and went to the outbox.", "pipeline")
	delivered     = counter("messages_delivered_total", "Publications that a broker has taken, on any of the pipeline's topics.", "pipeline")
	blocked       = counter("messages_blocked_total", "Messages that a step discarded on purpose.", "pipeline")
	failed        = counter("messages_errors_total", "Messages that could not be read, that expired, or that a broker rejected.", "pipeline", "reason")
	urgent        = counter("messages_urgent_total", "Messages that were urgent.", "pipeline")
	notices       = gauge("notices", "Likely mistakes in the pipeline, while they last.", "pipeline", "kind")
	bytesIn       = counter("received_bytes_total", "Payload bytes that the pipeline took.", "pipeline")
	bytesOut      = counter("published_bytes_total", "Payload bytes that went to the pipeline's output.", "pipeline")
	earlyReleases = counter("early_releases_total", "Groups released early at a limit.", "pipeline", "limit")
	groups        = gauge("groups", "Groups that the pipeline remembers.", "pipeline")
	held          = gauge("held_messages", "Messages waiting in the pipeline's steps.", "pipeline")

	heldBytes       = gauge("held_bytes", "Bytes that count against limits.held.")
	outboxMessages  = gauge("outbox_messages", "Messages waiting for a broker's acknowledgement.", "broker")
	outboxBytes     = gauge("outbox_bytes", "Bytes that count against limits.outbox.", "broker")
	outboxOldest    = gauge("outbox_oldest_seconds", "How long the oldest waiting message has waited.", "broker")
	outboxRefused   = gauge("outbox_refused", "1 while the broker does not take some or all output.", "broker", "reason")
	limitBytes      = gauge("limit_bytes", "The configured limits.held and limits.outbox.", "limit")
	paused          = gauge("input_paused", "1 while input is stopped at limits.outbox.")
	inputBytes      = gauge("input_waiting_bytes", "Memory of the messages that have arrived and are not yet taken.")
	pauses          = counter("input_pauses_total", "Times that input stopped at limits.outbox.")
	connected       = gauge("connected", "1 while the connection is up.", "role")
	connects        = counter("connects_total", "Successful logins.", "role")
	mqttBytes       = counter("mqtt_bytes_total", "Bytes of MQTT packets on the connection, without TCP's and TLS's own.", "role", "direction")
	sessionWarnings = counter("session_warnings_total", "Times that the broker lost the session, shortened it, or allowed only QoS 0.", "kind")
	repeats         = counter("redeliveries_skipped_total", "Messages that the broker sent again before Weir had acknowledged them.")
	suspects        = counter("redeliveries_suspected_total", "Messages that were taken, though they looked like second copies after a fault.")
	shed            = counter("input_shed_total", "QoS 0 messages lost for lack of room while input was paused.")
	budgetLimit     = gauge("budget_limit", "What the present period of the budget allows.", "unit")
	budgetSpent     = gauge("budget_spent", "What has been spent in it.", "unit")
	budgetScale     = gauge("budget_scale", "The factor by which the budget widens tolerances.")
	budgetStopped   = gauge("budget_stopped", "1 while output waits for the next period of the budget.")
	budgetShort     = gauge("budget_stop_foreseen", "1 while traffic at its recent rate would not fit the budget, even at the widest scale.")
	ready           = gauge("ready", "1 while /-/ready answers 200.")
	stateBytes      = gauge("state_bytes", "Size of the stored state, waiting output included.")
	damaged         = counter("state_damage_total", "Damaged files found in the state.")
	diskErrors      = counter("state_write_errors_total", "Failed attempts to write the state.")
	reloadOK        = gauge("config_last_reload_successful", "0 if the last reload was refused.")
	reloadTime      = gauge("config_last_reload_success_timestamp_seconds", "When the configuration in force was loaded.")
	buildInfo       = gauge("build_info", "Always 1.", "version")
)

// Rejected labels the errors that are a broker's refusals.
const Rejected = "rejected"

type statusCollector struct{ *Status }

// Describe sends nothing, which registers the collector as unchecked.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (s statusCollector) Collect(out chan<- prometheus.Metric) {
	for i := range s.Pipelines {
		collectPipeline(out, &s.Pipelines[i])
	}
	for _, o := range s.Outboxes {
		put(out, outboxMessages, o.Messages, o.Broker)
		put(out, outboxBytes, o.Bytes, o.Broker)
		put(out, outboxOldest, o.Oldest.Seconds(), o.Broker)
		if o.Reason != "" {
			put(out, outboxRefused, 1, o.Broker, o.Label)
		}
	}
	for _, c := range s.Connections {
		put(out, connected, oneIf(c.Connected), c.Role)
		put(out, connects, c.Connects, c.Role)
		put(out, mqttBytes, c.Sent, c.Role, "sent")
		put(out, mqttBytes, c.Received, c.Role, "received")
	}
	for _, kind := range mqttio.Troubles() {
		var count uint64
		for _, c := range s.Connections {
			count += c.Troubles[kind]
		}
		put(out, sessionWarnings, count, string(kind))
	}
	if b := s.Budget; b != nil {
		put(out, budgetLimit, b.Limit, b.Unit.String())
		put(out, budgetSpent, b.Spent, b.Unit.String())
		put(out, budgetScale, b.Scale)
		put(out, budgetStopped, oneIf(b.State != budget.Flowing))
		put(out, budgetShort, oneIf(b.ForeseesStop))
	}
	put(out, repeats, s.Skipped)
	put(out, suspects, s.Suspected)
	put(out, shed, s.Shed)
	put(out, damaged, s.Damaged)
	put(out, heldBytes, s.HeldBytes)
	put(out, limitBytes, s.Limits.Held, "held")
	put(out, limitBytes, s.Limits.Outbox, "outbox")
	put(out, paused, oneIf(s.Paused))
	put(out, inputBytes, s.InputBytes)
	put(out, pauses, s.Pauses)
	put(out, ready, oneIf(s.NotReady == ""))
	put(out, stateBytes, s.StateBytes)
	put(out, diskErrors, s.DiskErrors)
	put(out, reloadOK, oneIf(!s.ReloadFailed))
	put(out, reloadTime, s.Loaded.Unix())
	put(out, buildInfo, 1, s.Version)
}

func collectPipeline(out chan<- prometheus.Metric, p *processor.Stats) {
	put(out, pipelineInfo, 1, p.Name, p.Direction.String())
	put(out, received, p.Received, p.Name)
	put(out, published, p.Passed, p.Name)
	put(out, delivered, p.Delivered, p.Name)
	put(out, blocked, p.Blocked, p.Name)
	for _, cause := range processor.Causes() {
		put(out, failed, p.Errors[cause.Label], p.Name, cause.Label)
	}
	put(out, failed, p.Errors[Rejected], p.Name, Rejected)
	put(out, urgent, p.Urgent, p.Name)
	byKind := map[string]int{}
	for _, notice := range p.Notices {
		byKind[notice.Kind]++
	}
	for _, kind := range processor.NoticeKinds() {
		put(out, notices, byKind[kind], p.Name, kind)
	}
	put(out, bytesIn, p.BytesIn, p.Name)
	put(out, bytesOut, p.BytesOut, p.Name)
	put(out, earlyReleases, p.OverGroups, p.Name, "groups")
	put(out, earlyReleases, p.OverHeld, p.Name, "held")
	put(out, groups, p.Groups, p.Name)
	put(out, held, p.Held, p.Name)
}

func put[T int | int64 | uint64 | float64](out chan<- prometheus.Metric, m metric, value T, labels ...string) {
	out <- prometheus.MustNewConstMetric(m.desc, m.kind, float64(value), labels...)
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
