package admin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"golang.org/x/net/netutil"
)

const (
	// statusTimeout is how long the daemon may take to answer before it counts as stuck.
	statusTimeout  = 10 * time.Second
	clientTimeout  = 30 * time.Second
	maxConnections = 256
)

// Server serves HTTP on its own goroutines. It works from copies of the daemon's
// status, so no client can hold the daemon up. A nil Server is one that is off.
type Server struct {
	listener net.Listener
	server   *http.Server
}

// Listen takes the address at once, so that a busy port is a start-up error. An empty one means off.
func Listen(address string) (*Server, error) {
	if address == "" {
		return nil, nil
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP on %s: %w; set http.listen to a free address, or to off", address, err)
	}
	return &Server{
		listener: netutil.LimitListener(listener, maxConnections),
		server:   &http.Server{ReadTimeout: clientTimeout, WriteTimeout: clientTimeout, MaxHeaderBytes: 16 << 10},
	}, nil
}

// Address returns where the server listens, or nothing if it is off.
func (s *Server) Address() string {
	if s == nil {
		return ""
	}
	return s.listener.Addr().String()
}

// Start answers with handler until Close.
func (s *Server) Start(handler http.Handler, log *zap.Logger) {
	if s == nil {
		return
	}
	s.server.Handler = handler
	go func() {
		if err := s.server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the HTTP server has stopped", zap.Error(err))
		}
	}()
	log.Info("serving metrics and the status page", zap.String("url", "http://"+s.Address()+"/"))
}

// Close frees the address and drops all clients.
func (s *Server) Close() {
	if s != nil {
		_ = s.server.Close()
		_ = s.listener.Close() // in case it never started
	}
}

// Handler returns all the routes. Extra collectors join the metrics.
func Handler(source Source, extra ...prometheus.Collector) http.Handler {
	withStatus := func(handle func(http.ResponseWriter, *http.Request, *Status)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), statusTimeout)
			defer cancel()
			w.Header().Set("Cache-Control", "no-store")
			if status, err := source(ctx); err != nil {
				http.Error(w, "the daemon is stuck or stopping", http.StatusServiceUnavailable)
			} else {
				handle(w, r, status)
			}
		}
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", withStatus(metricsHandler(extra)))
	routes.Handle("GET /status.json", withStatus(serveStatusJSON))
	routes.Handle("GET /-/healthy", withStatus(func(w http.ResponseWriter, _ *http.Request, _ *Status) {
		fmt.Fprintln(w, "healthy")
	}))
	routes.Handle("GET /-/ready", withStatus(func(w http.ResponseWriter, _ *http.Request, status *Status) {
		if status.NotReady != "" {
			http.Error(w, "not ready: "+status.NotReady, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	}))
	routes.HandleFunc("GET /theme.css", serveTheme)
	routes.Handle("GET /", pageHandler())
	return routes
}
