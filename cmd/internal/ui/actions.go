package ui

import (
	"fmt"
	"net/http"

	"github.com/dustin/go-humanize"

	"github.com/godwit-vm/godwit/host/cluster"
)

// Each action returns a sentence that says what it did.

func (s *Server) migrate(r *http.Request) (string, error) {
	defer s.watch.expire()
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
	return name + " has handed its tasks over, and takes no more.", s.cluster.Drain(r.Context(), name, false)
}

func (s *Server) kill(r *http.Request) (string, error) {
	defer s.watch.expire()
	name := r.FormValue("job")
	return "Killed " + name + ".", s.cluster.Kill(r.Context(), name)
}
