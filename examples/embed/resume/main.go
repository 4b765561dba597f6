// Command resume runs a snapshot to its end. It needs no network, so it also
// builds for WebAssembly:
//
//	GOOS=js GOARCH=wasm go build -o resume.wasm ./examples/embed/resume
//	node "$(go env GOROOT)/lib/wasm/wasm_exec_node.js" resume.wasm job.gws
package main

import (
	"context"
	"log"
	"os"

	"github.com/godwit-vm/godwit/host"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: resume F.gws")
	}
	if err := resume(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func resume(path string) error {
	snapshot, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	job, err := host.Resume(snapshot, host.Options{Stdout: os.Stdout, Stderr: os.Stderr})
	if err != nil {
		return err
	}
	defer job.Close()
	return job.Run(context.Background())
}
