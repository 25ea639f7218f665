package webhook

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	eventsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "muster_webhook_events_total",
		Help: "Attempts that were delivered or failed, and events that were dropped.",
	}, []string{"webhook", "outcome"})
	suspendedGauge = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "muster_webhook_suspended",
		Help: "1 while nothing is sent because the receiver answered 410 or sent Retry-After.",
	}, []string{"webhook"})
)

// metrics are the counters of one webhook.
type metrics struct {
	delivered prometheus.Counter
	failed    prometheus.Counter
	dropped   prometheus.Counter
}

// newMetrics exports each series at 0. PromQL's increase() misses the first increment of a series that did not exist.
func newMetrics(webhookName string) metrics {
	return metrics{
		delivered: eventsTotal.WithLabelValues(webhookName, "delivered"),
		failed:    eventsTotal.WithLabelValues(webhookName, "failed"),
		dropped:   eventsTotal.WithLabelValues(webhookName, "dropped"),
	}
}
