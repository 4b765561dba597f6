// Command workflows is a service whose workflows survive a restart. Each order
// runs order.gw, and is on disk whenever it waits for a person.
//
//	go run ./examples/embed/workflows -dir orders &
//	curl -X POST 'localhost:8080/orders/a1?item=tea&count=40'
//	(restart the service)
//	curl -X POST localhost:8080/orders/a1/yes
package main

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/wire"
)

//go:embed order.gw
var source embed.FS

// Order fits the record of that name in order.gw, field by field.
type Order struct {
	Item  string
	Count int
}

var prices = map[string]int{"tea": 4, "kettle": 35}

var funcs = host.Funcs{
	"shop.price": func(item string) (int, error) {
		if price, ok := prices[item]; ok {
			return price, nil
		}
		return 0, fmt.Errorf("we do not sell %q", item)
	},
	"shop.ask": func(question string) (bool, error) { return false, host.ErrWaiting },
}

var limits = host.Options{MaxMemory: 16 << 20, MaxSteps: 1_000_000}

type service struct {
	dir     string
	runtime *host.Runtime
	program *host.Program
	mu      sync.Mutex // Two answers must not both find the same state.
}

func newService(dir string) (http.Handler, error) {
	runtime, err := host.NewRuntime(funcs)
	if err != nil {
		return nil, err
	}
	program, err := runtime.CompileFS(source, "order.gw")
	if err != nil {
		return nil, err
	}
	s, mux := &service{dir: dir, runtime: runtime, program: program}, http.NewServeMux()
	mux.Handle("POST /orders/{id}", s.handler(s.start))
	mux.Handle("POST /orders/{id}/{answer}", s.handler(s.answer))
	return mux, os.MkdirAll(dir, 0o700)
}

// handler gives a step the order's file, and replies with what it returns.
func (s *service) handler(step func(r *http.Request, file string) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		reply, err := step(r, filepath.Join(s.dir, fmt.Sprintf("%x.gws", r.PathValue("id"))))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			http.Error(w, "no such order is waiting", http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadRequest)
		default:
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, _ = fmt.Fprintln(w, reply) // The order is safe even if the client has gone.
		}
	}
}

func (s *service) start(r *http.Request, file string) (string, error) {
	count, err := strconv.Atoi(r.FormValue("count"))
	if err != nil || count < 1 {
		return "", errors.New("give an item and a count, as in ?item=tea&count=40")
	}
	if _, err := os.Stat(file); err == nil {
		return "", errors.New("that order is under way")
	}
	job, err := s.program.Start(limits)
	if err != nil {
		return "", err
	}
	defer job.Close()
	outcome, err := host.Call[string](r.Context(), job, "fulfil", Order{r.FormValue("item"), count})
	if errors.Is(err, host.ErrWaiting) {
		return keep(job, file)
	}
	return outcome, err
}

func (s *service) answer(r *http.Request, file string) (string, error) {
	answer := r.PathValue("answer")
	if answer != "yes" && answer != "no" {
		return "", errors.New("answer yes or no")
	}
	snapshot, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	job, err := s.runtime.Resume(snapshot, limits)
	if err != nil {
		return "", err
	}
	defer job.Close()
	if err := job.Answer(answer == "yes"); err != nil {
		return "", err
	}
	outcome, err := host.Result[string](r.Context(), job)
	if errors.Is(err, host.ErrWaiting) {
		return keep(job, file)
	} else if err != nil {
		return "", err
	}
	return outcome, os.Remove(file)
}

// keep puts a waiting job on disk, and returns its question.
func keep(job *host.Job, file string) (string, error) {
	request, err := job.Request()
	if err != nil {
		return "", err
	}
	snapshot, err := job.Save()
	if err != nil {
		return "", err
	}
	return fmt.Sprint(request.Args[0]), wire.WriteFile(file, 0o600, snapshot)
}

func main() {
	dir := flag.String("dir", "orders", "the `folder` for waiting orders")
	listen := flag.String("listen", "localhost:8080", "the `address` to serve")
	flag.Parse()
	handler, err := newService(*dir)
	if err == nil {
		err = http.ListenAndServe(*listen, handler)
	}
	log.Fatal(err)
}
