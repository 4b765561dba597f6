// Package system does the system calls of the modules os and http on this machine.
// It stands apart from package host, which thus links no HTTP client.
//
// To allow commands, requests and the environment, but no input:
//
//	allowed := system.Local(nil)
//	allowed.Input = nil
//	job, err := program.Start(host.Options{System: allowed})
package system

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/godwit-vm/godwit/internal/charset"
	"github.com/godwit-vm/godwit/stdlib"
)

// Local allows everything, with stdin as standard input. To allow less, set a field to nil.
func Local(stdin io.Reader) stdlib.System {
	return stdlib.System{Getenv: Getenv, Input: Lines(stdin), Run: Commands(""), Fetch: Fetch}
}

// Getenv reads this process's environment.
func Getenv(_ context.Context, g stdlib.Getenv) (stdlib.Reply, error) {
	value, set := os.LookupEnv(g.Name)
	return stdlib.Reply{Body: []byte(value), Absent: !set}, nil
}

// Lines returns a function that gives each line of r once. It reads nothing until it is called.
func Lines(r io.Reader) func(context.Context, stdlib.Input) (stdlib.Reply, error) {
	lines := make(chan []byte)
	var failure error // set before lines is closed
	start := sync.OnceFunc(func() {
		go func() {
			defer close(lines)
			scanner := bufio.NewScanner(charset.NewReader(r))
			scanner.Buffer(nil, mostBytes)
			for scanner.Scan() {
				lines <- bytes.Clone(scanner.Bytes())
			}
			failure = scanner.Err()
		}()
	})
	return func(ctx context.Context, _ stdlib.Input) (stdlib.Reply, error) {
		start()
		select {
		case line, ok := <-lines:
			if !ok {
				return stdlib.Reply{Absent: true}, failure
			}
			return stdlib.Reply{Body: line}, nil
		case <-ctx.Done():
			return stdlib.Reply{}, ctx.Err()
		}
	}
}

// mostBytes limits what one system call gathers, before a task's own limit can.
const mostBytes = 256 << 20

var errTooMuch = fmt.Errorf("it gave more than %d MiB; have a command write it to a file, and use fs.lines", mostBytes>>20)

// A capture gathers output, and calls full when there is too much.
type capture struct {
	data []byte
	full func(error)
}

func (c *capture) Write(p []byte) (int, error) {
	if len(c.data)+len(p) > mostBytes {
		c.full(errTooMuch)
		return 0, errTooMuch
	}
	c.data = append(c.data, p...)
	return len(p), nil
}
