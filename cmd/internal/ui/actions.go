package ui

import (
	"fmt"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host/cluster"
)

// Each action returns a sentence that says what it did.

func (s *Server) migrate(r *http.Request) (string, error) {
	defer s.watch.expire()
	if _, err := s.jobOf(r); err != nil {
		return "", err
	}
	m, err := s.cluster.Migrate(r.Context(), r.FormValue("task"), r.FormValue("host"), cluster.MoveOptions{})
	if m.From == m.To {
		return fmt.Sprintf("%s is already at %s.", m.ID, m.To), err
	}
	return fmt.Sprintf("Moved %s from %s to %s: %s sent, paused for %.1f ms.", m.ID, m.From, m.To, humanize.IBytes(m.Bytes), m.Pause.Seconds()*1000), err
}

func (s *Server) drain(r *http.Request) (string, error) {
	defer s.watch.expire()
	name := r.FormValue("host")
	if r.FormValue("undo") == "true" {
		return name + " takes tasks again.", s.cluster.Drain(r.Context(), name, true)
	}
	s.watch.recordPasts()
	return name + " has handed its tasks over, and takes no more.", s.cluster.Drain(r.Context(), name, false)
}

func (s *Server) kill(r *http.Request) (string, error) {
	defer s.watch.expire()
	name := r.FormValue("job")
	started, err := time.Parse(time.RFC3339Nano, r.FormValue("started"))
	if err != nil {
		return "", fmt.Errorf("cannot tell which run of %q is meant: %w", name, err)
	}
	return "Killed " + name + ".", s.cluster.KillRun(r.Context(), name, started)
}
