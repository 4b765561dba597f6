// Package ui serves the live page of `godwit ui`. The page is the files in page/,
// as they stand. It asks for what it shows about once a second, and nothing asks
// the cluster while no page is open.
package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

//go:embed page
var files embed.FS

// policy lets the page use its own files and nothing else, and lets no script turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// A Server is a page that has its port.
type Server struct {
	listener net.Listener
	token    string
	cluster  *cluster.Cluster
	watch    *watch
}

// Listen takes a TCP port on loopback.
func Listen(c *cluster.Cluster, address string) (*Server, error) {
	name, port, err := net.SplitHostPort(address)
	if err != nil || !isLoopback(name) {
		return nil, hint.Errorf("%q is not an address on loopback", address).
			Suggest("write one such as 127.0.0.1:7800, and reach it from another machine with `ssh -L`")
	}
	if name == "localhost" {
		name = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(name, port))
	if err != nil {
		return nil, hint.Errorf("cannot listen on %q: %w", address, err).Suggest("choose another port, or leave out --listen to have a free one picked")
	}
	return &Server{listener: listener, token: rand.Text(), cluster: c}, nil
}

// Link returns the page's address, with its token.
func (s *Server) Link() string { return fmt.Sprintf("http://%s/?token=%s", s.listener.Addr(), s.token) }

// Serve answers browsers until ctx is cancelled.
func (s *Server) Serve(ctx context.Context) error {
	s.watch = newWatch(ctx, s.cluster)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { serveFile(w, "index.html") })
	routes.HandleFunc("GET /page/{file}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r.PathValue("file")) })
	routes.Handle("GET /api/overview", answering(s.overview))
	routes.Handle("GET /api/job", answering(s.job))
	routes.Handle("GET /api/output", answering(s.output))
	routes.Handle("GET /api/stack", answering(s.stack))
	routes.Handle("POST /api/migrate", answering(s.migrate))
	routes.Handle("POST /api/drain", answering(s.drain))
	routes.Handle("POST /api/kill", answering(s.kill))
	server := &http.Server{Handler: s.guard(routes), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func isLoopback(name string) bool {
	ip, _ := netip.ParseAddr(name)
	return ip.IsLoopback() || name == "localhost"
}

// guard keeps out other sites and other users. The token is in no cookie, since
// a browser would show that to every port of this machine.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer",
			"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		// Any port will do, since a tunnel may change it. A name that is not loopback's means DNS rebinding.
		name, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			name = strings.Trim(r.Host, "[]")
		}
		token, inHeader := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !inHeader {
			token = r.URL.Query().Get("token")
		}
		switch origin := r.Header.Get("Origin"); {
		case !isLoopback(name):
			http.Error(w, "This page answers only to 127.0.0.1 and localhost.", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "This page takes no requests from other sites.", http.StatusForbidden)
		case !strings.HasPrefix(r.URL.Path, "/page/") && subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
			http.Error(w, "This page needs its token. Open the whole link that `godwit ui` printed; it is new at each start.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// serveFile names the types itself, since a system's own table may have them wrong.
func serveFile(w http.ResponseWriter, name string) {
	data, err := files.ReadFile("page/" + name)
	if err != nil {
		http.Error(w, "There is no such file.", http.StatusNotFound)
		return
	}
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(data) // The browser has gone.
}

// answering sends what a function returns as JSON, or else its error with its hint.
func answering[T any](answer func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value, err := answer(r)
		var data []byte
		if err == nil {
			data, err = json.Marshal(value)
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			w.WriteHeader(http.StatusUnprocessableEntity)
			data, _ = json.Marshal(hint.Of(err)) // Two strings cannot fail.
		}
		_, _ = w.Write(data) // The browser has gone.
	})
}
