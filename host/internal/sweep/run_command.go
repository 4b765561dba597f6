package sweep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/host/internal/remote"
	"github.com/godwit-vm/godwit/host/internal/rpc"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/internal/copier"
	"github.com/godwit-vm/godwit/internal/hint"
)

// A commandRunner runs each point as an outside command, here or in a host's executor.
type commandRunner struct {
	plan      *Plan
	home      *remote.Home
	command   []string
	identity  Code
	here      *Executor // Its stock is what each host is sent.
	collected string    // The folder that has one for each point.
	closing   context.Context
	cancel    context.CancelFunc

	noteNothingCollected sync.Once

	stocking sync.Mutex
	stocks   map[string]*stock // By the host's ID.
}

// A stock is an executor on a host, or the attempt at one that all its points wait for.
type stock struct {
	session string
	ready   chan struct{}
	err     error
}

// isSentProgram reports whether a command's first word is a path from the start folder.
func isSentProgram(word string) bool {
	return strings.ContainsAny(word, "/"+string(filepath.Separator)) && !filepath.IsAbs(word) && !strings.HasPrefix(word, "/") && !strings.Contains(word, "{")
}

// namedFile returns the relative path in a word such as in.dat or --input=in.dat, if that file is here.
func namedFile(word string) string {
	_, value, _ := strings.Cut(word, "=")
	for _, path := range []string{word, value} {
		if !filepath.IsAbs(path) && isFile(path) {
			return path
		}
	}
	return ""
}

func newCommandRunner(plan *Plan, home *remote.Home) (_ *commandRunner, err error) {
	r := &commandRunner{plan: plan, home: home, command: slices.Clone(plan.Command), collected: plan.Out + filesSuffix, stocks: map[string]*stock{}}
	r.here, err = OpenExecutor()
	if err != nil {
		return nil, err
	}
	r.closing, r.cancel = context.WithCancel(context.Background())
	// The files that the command names are sent without asking, so that it runs as it does by hand.
	send := slices.Clone(plan.Send)
	for i, word := range plan.Command {
		if i == 0 && isSentProgram(word) && isFile(word) {
			send, r.command[0] = append(send, word), "./"+copier.NameOf(word)
		} else if file := namedFile(word); i > 0 && filepath.IsLocal(file) {
			send = append(send, file)
		}
	}
	if err := r.gather(send); err != nil {
		r.close()
		return nil, err
	}
	_, first := plan.Point(0)
	for _, word := range first[1:] {
		if file := namedFile(word); file != "" && (!filepath.IsLocal(file) || !isFile(filepath.Join(r.here.Stock(), file))) {
			plan.Notice(fmt.Sprintf("the command will not find %s, since each run has a work folder of its own; add --send, or give a whole path", file))
		}
	}
	return r, nil
}

// gather copies the files that each run is given. They are part of the code, so the sweep's own files are left out.
func (r *commandRunner) gather(send []string) error {
	leftOut := []string{r.home.Dialer().Cluster.Folder}
	siblings, _ := os.ReadDir(filepath.Dir(r.plan.Out)) // The journal meets any error again.
	for _, file := range siblings {
		if isOwnFile(file.Name(), r.plan.Out) {
			leftOut = append(leftOut, filepath.Join(filepath.Dir(r.plan.Out), file.Name()))
		}
	}
	parts := map[string]string{commandPart: shortDigest(fmt.Sprintf("%q %q", r.plan.Command, r.plan.Collect))}
	for _, path := range send {
		name := copier.NameOf(path)
		err := r.here.Send(path, leftOut...)
		if err == nil {
			parts[strconv.Quote(name)], err = digestFiles(filepath.Join(r.here.Stock(), name))
		}
		if err != nil {
			return hint.Errorf("cannot send %q: %w", path, err).Suggest("check that you may read all of it, and that TMPDIR has room for a copy")
		}
	}
	r.identity = newCode(parts)
	return nil
}

func (r *commandRunner) code() Code { return r.identity }

// A command is no job, and always starts again.

func (*commandRunner) jobOf(int64) *runner.Job  { return nil }
func (*commandRunner) takeUp(*Journal) error    { return nil }
func (*commandRunner) saved(int64) bool         { return false }
func (*commandRunner) forget(int64)             {}
func (*commandRunner) clone(int64, Point) error { return errors.ErrUnsupported }

func (r *commandRunner) close() {
	r.cancel()
	r.here.Close()
}

func (r *commandRunner) run(ctx context.Context, stay Stay) (e Ending) {
	order := CommandOrder{Point: stay.Number + 1, Argv: fill(r.command, stay.Point), Collect: fill(r.plan.Collect, stay.Point), Limit: stay.Limit}
	if stay.Host != rpc.Home {
		e = r.runOn(ctx, stay.Host, order)
	} else if err := r.here.Run(ctx, order, func(report CommandReport, folder string, names []string) {
		e = r.ending(order, report, func(to string) error { return keepFiles(folder, names, to) })
	}); err != nil {
		e = Ending{How: Refused, Problem: err.Error()}
	}
	if ctx.Err() != nil && e.How != Ended && e.How != TimedOut {
		return Ending{How: Stopped}
	}
	return e
}

// ending also has the point's files collected, in place of those of an earlier try.
func (r *commandRunner) ending(order CommandOrder, report CommandReport, collect func(to string) error) Ending {
	e := Ending{Problem: report.Problem, Lacks: report.Lacks}
	if report.TimedOut {
		e.How, e.Problem = TimedOut, strings.TrimPrefix(report.Problem, errTimedOut.Error())
	}
	if report.Output != "" || report.Problem == "" {
		e.Result = outputFields(report.Output)
	}
	if folder := filepath.Join(r.collected, strconv.FormatInt(order.Point, 10)); len(order.Collect) > 0 {
		err := os.RemoveAll(folder)
		if err == nil {
			err = collect(folder)
		}
		if _, local := errors.AsType[*os.PathError](err); local {
			return Ending{How: Broken, Err: hint.Errorf("cannot collect the files of point %d in %s: %v", order.Point, folder, err).Suggest("make room, and run the same command to go on")}
		} else if rpc.IsRefusal(err) {
			e.How, e.Problem = Ended, "cannot collect its files: "+err.Error()
		} else if err != nil {
			return Ending{How: Lost, Problem: "was lost: " + err.Error()}
		} else if _, err := os.Stat(folder); err != nil && report.Problem == "" {
			r.noteNothingCollected.Do(func() {
				r.plan.Notice(hint.Join(fmt.Sprintf("point %d left no file that --collect matches", order.Point),
					"a pattern names files in the command's work folder, as in --collect 'out/*.png'"))
			})
		}
	}
	return e
}

func (r *commandRunner) runOn(ctx context.Context, host string, order CommandOrder) Ending {
	c, err := r.begin(ctx, host, order)
	if err != nil {
		return Ending{How: Refused, Problem: err.Error()}
	}
	defer c.Close()
	defer context.AfterFunc(ctx, c.Close)()
	ended, err := rpc.Await[CommandEnded](c)
	switch {
	case rpc.IsRefusal(err):
		return Ending{How: Refused, Problem: err.Error()}
	case err != nil:
		return Ending{How: Lost, Problem: "was lost: " + err.Error()}
	case ended.Evicted:
		return Ending{How: Evicted, Problem: "is draining"}
	}
	ended.Report.Output = string(ended.Bulk)
	return r.ending(order, ended.Report, func(to string) error {
		c.Send(rpc.Done{})
		return copier.Receive(c, to)
	})
}

func (r *commandRunner) begin(ctx context.Context, host string, order CommandOrder) (*rpc.Channel, error) {
	entry, err := r.home.FindHost(host)
	if err != nil {
		return nil, err
	}
	s := r.stockOf(entry)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.ready:
	}
	if s.err != nil {
		return nil, s.err
	}
	c, _, err := rpc.AskStream(ctx, r.home.Dialer(), entry, RunCommand{Session: s.session, Order: order}, rpc.AnswerTime)
	return c, err
}

func (r *commandRunner) stockOf(host membership.Entry) *stock {
	r.stocking.Lock()
	defer r.stocking.Unlock()
	s := r.stocks[host.ID]
	if s == nil {
		s = &stock{session: membership.NewID(), ready: make(chan struct{})}
		r.stocks[host.ID] = s
		go r.hold(host, s)
	}
	return s
}

// hold sends a host the files, and forgets that it has them when the channel ends.
func (r *commandRunner) hold(host membership.Entry, s *stock) {
	c, _, err := rpc.AskStream(r.closing, r.home.Dialer(), host, Stock{Keeper: r.home.Entry.ID, Session: s.session}, rpc.AnswerTime)
	if err == nil {
		defer c.Close()
		defer context.AfterFunc(r.closing, c.Close)()
		err = copier.SendFolder(c, r.here.Stock())
		if err == nil {
			err = c.AwaitDone()
		}
	}
	s.err = err
	close(s.ready)
	if err == nil {
		_ = c.AwaitDone() // Nothing more is said.
	}
	r.stocking.Lock()
	defer r.stocking.Unlock()
	delete(r.stocks, host.ID)
}

// isFile reports whether there is a regular file at the path.
func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
