// Command host is a Godwit host with a function of its own, and a client whose
// program travels to it. Both join the cluster in GODWIT_HOME.
//
//	go run ./examples/embed/host serve lab &
//	go run ./examples/embed/host survey lab
package main

import (
	"context"
	"embed"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/cluster"
)

//go:embed survey.gw
var source embed.FS

// Reading is a record in survey.gw.
type Reading struct {
	Station string
	Channel int
	Volts   float64
}

// newRuntime binds the same signature everywhere. What a call does depends on where the task is.
func newRuntime(read func(channel int) (Reading, error)) (*host.Runtime, error) {
	return host.NewRuntime(host.Funcs{"probe.read": read})
}

func serve(ctx context.Context, c *cluster.Cluster, name string, notice func(string)) error {
	runtime, err := newRuntime(func(channel int) (Reading, error) {
		return Reading{name, channel, 1.5 * float64(channel)}, nil // Talk to the instrument here.
	})
	if err != nil {
		return err
	}
	return c.Serve(ctx, cluster.HostOptions{Name: name, Runtime: runtime, Notice: notice})
}

func survey(ctx context.Context, c *cluster.Cluster, station string, out io.Writer) error {
	runtime, err := newRuntime(func(int) (Reading, error) { return Reading{}, errors.New("there is no instrument here") })
	if err != nil {
		return err
	}
	program, err := runtime.CompileFS(source, "survey.gw")
	if err != nil {
		return err
	}
	job, err := program.Start(host.Options{Params: map[string]string{"station": station}})
	if err != nil {
		return err
	}
	defer job.Close()
	_, err = c.Run(ctx, job, cluster.RunOptions{Stem: "survey", Stdout: out})
	return err
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := errors.New("usage: host serve|survey NAME")
	if len(os.Args) == 3 && os.Args[1] == "serve" {
		err = serve(ctx, cluster.Default(), os.Args[2], func(text string) { log.Print(text) })
	} else if len(os.Args) == 3 && os.Args[1] == "survey" {
		err = survey(ctx, cluster.Default(), os.Args[2], os.Stdout)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}
