package server

import (
	"errors"

	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/sweep"
)

// runBriefs runs a sweep's short points, one at a time, for as long as the channel lasts.
func (s *server) runBriefs(call *rpc.Call, request sweep.RunBriefs, reply func(rpc.Done)) error {
	program, err := s.program(call.Channel, request.Program)
	if err != nil {
		return err
	} else if !program.OnlyCalculates() {
		return errors.New("the program does more than calculate and print")
	}
	mode := request.Mode
	if most := s.options.Offer.Memory; most > 0 {
		mode.MaxMemory = min(mode.Memory(), most)
	}
	reply(rpc.Done{})
	for {
		brief, err := rpc.Await[sweep.Brief](call.Channel)
		if err == nil {
			err = s.checkOpen()
		}
		if err != nil {
			return err
		}
		call.Send(sweep.RunBrief(s.serving, program, mode, brief))
	}
}
