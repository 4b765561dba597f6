package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/host/internal/worker"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

const (
	// AbsenceTime is how long a job's tasks run on without its home.
	AbsenceTime = 7 * 24 * time.Hour
	// claimTime is how long they run on after their keeper has died or been replaced, for the next to claim them.
	claimTime = 30 * time.Second
)

// Links are a keeper's way to hosts, and to the job's other keepers.
type Links interface {
	Network
	Successors
	// Link connects one of a job's workers to another: see [Host.Listener].
	Link(context.Context, traffic.Address) (traffic.Conn, error)
}

// HostConfig is what a [Host] needs of its process.
type HostConfig struct {
	// Name is the host's, and ID that of the process.
	Name, ID string
	Cores    *worker.Pool
	// Links returns those of a deputy for the home with that ID.
	Links func(home string) Links
	// Equip returns what a job's tasks get here. The host fills in the rest.
	Equip func(traffic.Terms) worker.VisitConfig
	// LetsAct reports whether a program's tasks can act on the world from here.
	LetsAct func(*engine.Program) bool
	// Keep puts a deputy on disk with its name in views, for [Host.Restore], and Discard removes that of a home.
	Keep    func(name string, transfer Transfer) error
	Discard func(home string)
	// WhenGone calls act if a process on this machine dies before until is closed.
	WhenGone func(id string, until <-chan struct{}, act func())
	// NoticeOnce is for what would otherwise be said at every try.
	Notice, NoticeOnce func(string)
}

// A Host has the workers that others' jobs keep in one process, and the deputies that their
// mirrors become. Its methods answer those jobs' keepers, and any goroutine may call them.
type Host struct {
	config HostConfig
	life   context.Context

	mu       sync.Mutex
	visits   map[string]*worker.Visit // By session.
	deputies []*deputy
}

// NewHost returns one that asks witnesses, and keeps time, until life is done.
func NewHost(life context.Context, config HostConfig) *Host {
	return &Host{config: config, life: life, visits: map[string]*worker.Visit{}}
}

func (h *Host) tell(format string, args ...any) { h.config.Notice(fmt.Sprintf(format, args...)) }

// Visits returns all that are here.
func (h *Host) Visits() []*worker.Visit {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.visits))
}

func (h *Host) visitsThat(suit func(traffic.Terms) bool) []*worker.Visit {
	return slices.DeleteFunc(h.Visits(), func(v *worker.Visit) bool { return !suit(v.Terms()) })
}

// Admit gives a keeper a new worker.
func (h *Host) Admit(terms traffic.Terms, program *engine.Program) *worker.Visit {
	// A keeper has one worker on a host, so it has given up any earlier one. A deputy ends none of its home's.
	for _, v := range h.visitsThat(func(was traffic.Terms) bool {
		return was.Keeper == terms.Keeper && was.Job == terms.Job && (terms.Deputy == "" || terms.Deputy == was.Deputy)
	}) {
		h.Drop(v)
	}
	config := h.config.Equip(terms)
	config.Program, config.Terms, config.Cores = program, terms, h.config.Cores
	config.Deserted, config.Admitted = h.Promote, h.consult
	config.Link = func(ctx context.Context, to traffic.Address) (traffic.Conn, error) {
		return h.config.Links(terms.Keeper).Link(ctx, to)
	}
	v := worker.NewVisit(config)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.visits[terms.Session] = v
	go h.watch(v)
	return v
}

// watch lasts as long as a visit, and ends one that no keeper will come back to.
func (h *Host) watch(v *worker.Visit) {
	var away time.Duration
	for doomed := ""; ; {
		select {
		case <-v.Over():
			h.mu.Lock()
			defer h.mu.Unlock()
			maps.DeleteFunc(h.visits, func(_ string, other *worker.Visit) bool { return other == v })
			return
		case <-time.After(claimTime):
		}
		terms := v.Terms()
		away += claimTime
		switch {
		case !v.Away():
			away, doomed = 0, ""
		case terms.Session == doomed || away > AbsenceTime:
			h.Drop(v)
		case v.Abandoned():
			doomed = terms.Session
		case terms.View.Term != 0:
			if admitted, _ := h.ask(terms); !admitted { // Without a majority it stays.
				doomed = terms.Session
			}
		}
	}
}

// Readmit finds the worker that a keeper asks for again.
func (h *Host) Readmit(terms traffic.Terms) (*worker.Visit, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if v := h.visits[terms.Session]; v != nil && !v.Promoted() {
		return v, nil
	}
	for _, v := range h.visits {
		if now := v.Terms(); now.Keeper == terms.Keeper && (now.Deputy != "" || v.Promoted()) {
			return nil, ErrSucceeded
		}
	}
	if slices.ContainsFunc(h.deputies, func(d *deputy) bool { return d.terms.Keeper == terms.Keeper }) {
		return nil, ErrSucceeded
	}
	return nil, errors.New("it no longer has the job's tasks")
}

// Listener finds the worker that another of its job's has letters for.
func (h *Host) Listener(session string) (*worker.Visit, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if v := h.visits[session]; v != nil {
		return v, nil
	}
	return nil, errors.New("it no longer has the job's tasks")
}

// HungUp says that a visit's keeper has closed its connection or, with died, that its process has ended.
// One that is only silent may be asleep, and needs no call.
func (h *Host) HungUp(v *worker.Visit, died bool) {
	terms := v.Terms()
	// A job with a checkpoint goes on when its command is run again, so no copy may stay.
	mayGoOn := terms.Deputy != "" || !died || !terms.Checkpoints
	if !mayGoOn || !v.Desert(died) {
		h.Drop(v)
	}
}

// Drop ends a visit, and says so if it had tasks.
func (h *Host) Drop(v *worker.Visit) {
	if v.Close() > 0 {
		h.tellDropped(v.Terms().Job)
	}
}

func (h *Host) tellDropped(job string) {
	h.tell("%q was dropped: its home has gone, or has given this host up", job)
}

// Dismiss is Drop for the keeper that has given a session up.
func (h *Host) Dismiss(session string) {
	for _, v := range h.visitsThat(func(terms traffic.Terms) bool { return terms.Session == session }) {
		h.Drop(v)
	}
}

// Claim gives a worker to the winner of a later view.
func (h *Host) Claim(terms traffic.Terms, claim traffic.Claim) (traffic.Standing, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	v := h.visits[claim.Session]
	if v == nil || terms.View.Compare(v.Terms().View) <= 0 {
		return traffic.Standing{}, errors.New("it has no tasks for that keeper")
	}
	standing, ok := v.Rehome(terms, claim)
	if !ok {
		v.Close()
		return standing, errors.New("it knows more of the job than that keeper does")
	}
	delete(h.visits, claim.Session)
	h.visits[terms.Session] = v
	return standing, nil
}

// ask reports whether the worker with those terms still has its part, as far as the witnesses have answered.
func (h *Host) ask(terms traffic.Terms) (admitted bool, err error) {
	view, _, err := h.config.Links(terms.Keeper).Elect(h.life, terms.View, nil)
	return view.Admits(traffic.NameInViews(h.config.Name, terms.Session), terms.View), err
}

// consult reports whether a majority says that a visit still has its part. If not, it returns after a pause.
func (h *Host) consult(v *worker.Visit) bool {
	terms := v.Terms()
	admitted, err := h.ask(terms)
	if admitted && err == nil {
		return true
	}
	if admitted && v.Mirrors() {
		h.config.NoticeOnce(hint.Join(fmt.Sprintf("%q has lost its home, and waits here, since %v", terms.Job, err), TakeOverHint(terms.Job)))
	}
	select {
	case <-v.Over():
	case <-time.After(retryPause):
	}
	return false
}

// Promote makes a deputy of a visit's mirror, if the visit's keeper is away. It does not
// break with that keeper unless there is a majority: this host may be the one that is cut off.
func (h *Host) Promote(v *worker.Visit) {
	if !v.Away() || !v.Mirrors() || !h.consult(v) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	handover, terms := v.Promote()
	if handover == nil {
		return
	}
	h.deputize(Transfer{terms, v.Program(), handover}, traffic.NameInViews(h.config.Name, terms.Session), v.Trusted)
	h.tell("%q has lost its home, and runs on until that is back, `godwit attach` gives it another or `godwit kill` ends it", terms.Job)
}

// Close drops all that is here, and leaves what is on disk.
func (h *Host) Close() {
	for _, v := range h.Visits() {
		v.Close()
	}
	for _, d := range h.deputiesThat(anyTerms) {
		h.withdraw(d)
	}
}

func anyTerms(traffic.Terms) bool { return true }

// within asks again and again for up to NoticeTime.
func (h *Host) within(done func() bool) {
	const pollEvery = 50 * time.Millisecond
	for deadline := time.Now().Add(NoticeTime); !done() && time.Now().Before(deadline) && waiting.Pause(h.life, pollEvery); {
	}
}
