package ui

import (
	"net/http"

	"github.com/godwit-vm/godwit/vm"
)

const (
	mostFrames = 40
	mostUsages = 5
)

type stackView struct {
	Steps   uint64        `json:"steps"`
	Frames  []vm.Frame    `json:"frames"` // The innermost first.
	Deeper  int           `json:"deeper"` // How many more there are.
	Globals []vm.Variable `json:"globals"`
	Heap    []vm.Usage    `json:"heap"`
}

// stack copies the whole job to look at one task, so the page asks for it only when told to.
func (s *Server) stack(r *http.Request) (stackView, error) {
	in, err := s.cluster.Inspect(r.Context(), r.FormValue("task"))
	shown := min(len(in.Stack), mostFrames)
	return stackView{in.Steps, in.Stack[:shown], len(in.Stack) - shown, in.Globals, in.Heap[:min(len(in.Heap), mostUsages)]}, err
}
