package sweep

import (
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/wire"
)

// The requests to a sweep's home. Other jobs refuse them.
type (
	// GetStatus asks how the sweep is going.
	GetStatus struct {
		rpc.Returns[Status]
		MostRows int
	}
	// AwaitEnd is GetStatus for when the sweep ends. Done comes first, to say that it has been heard.
	AwaitEnd struct {
		rpc.Returns[Status]
		MostRows int
	}
)

// The requests of a sweep to a host.
type (
	// Stock opens an executor, which lasts as long as the channel and the Keeper's process.
	// After the answer the sweep sends its files, and hears Done.
	Stock struct {
		rpc.Returns[rpc.Done]
		Keeper, Session string
	}
	// RunCommand is answered at once, and the command runs until it ends or the channel is
	// closed. After CommandEnded, the sweep may say Done to be sent the collected files.
	RunCommand struct {
		rpc.Returns[rpc.Done]
		Session string
		Order   CommandOrder
	}
	// RunBriefs opens a channel on which each Brief is answered by a BriefEnded. The host may first ask for the program.
	RunBriefs struct {
		rpc.Returns[rpc.Done]
		Program wire.Hash
		Mode    engine.Mode
	}
	// A Brief is a point that may be short.
	Brief struct {
		Params map[string]string
		Seed   int64
	}
	// BriefEnded is Done if the point has succeeded in time.
	BriefEnded struct {
		Done           bool
		Result         []Field `json:",omitzero"`
		Stdout, Stderr []byte  `json:",omitzero"`
	}
	// CommandEnded has the command's output as its bytes.
	CommandEnded struct {
		// Evicted says that the host is draining, and there is no report.
		Evicted  bool
		Report   CommandReport
		rpc.Bulk `json:"-"`
	}
)
