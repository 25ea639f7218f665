package server

import (
	"log/slog"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/muster/muster/server/api"
)

// frameRouteLabel is the value of the route label for socket frames.
const frameRouteLabel = "frame"

var (
	requestsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "muster_requests_total",
		Help: "HTTP requests and socket frames, by route and status.",
	}, []string{"route", "code"})
	requestSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "muster_request_seconds",
		Help:    "Duration of an HTTP request.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
	}, []string{"route"})
	successfulFramesTotal = requestsTotal.WithLabelValues(frameRouteLabel, strconv.Itoa(http.StatusOK))
)

// instrumentMux counts and times the requests of mux. The route label is the matched pattern and not the path, so that
// a caller cannot create label values.
func instrumentMux(mux *http.ServeMux) http.Handler {
	routeLabel := promhttp.WithLabelFromRequest("route", func(r *http.Request) string { return r.Pattern })
	timedHandler := promhttp.InstrumentHandlerDuration(requestSeconds, mux, routeLabel)
	return promhttp.InstrumentHandlerCounter(requestsTotal, timedHandler, routeLabel)
}

// countFrame counts the reply to a socket frame as a request. problem is nil for a success.
func countFrame(problem *api.Problem) {
	if problem == nil {
		successfulFramesTotal.Inc()
		return
	}
	requestsTotal.WithLabelValues(frameRouteLabel, strconv.Itoa(problem.Status)).Inc()
}

// newMetricsHandler serves the Prometheus metrics on the public listener, where they require a key.
func newMetricsHandler(authorizer *authorizer, log *slog.Logger) http.HandlerFunc {
	prometheusHandler := promhttp.Handler()
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := authorizer.authorizeRequest(r, getBearerToken(r), viewerRoles); err != nil {
			writeProblem(w, r, log, err)
			return
		}
		prometheusHandler.ServeHTTP(w, r)
	}
}
