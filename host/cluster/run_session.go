package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/godwit-vm/godwit/compiler"
	"github.com/godwit-vm/godwit/host"
	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/lang/symbol"
	"github.com/godwit-vm/godwit/stdlib/prelude"
	"github.com/godwit-vm/godwit/wire"
)

// abortEvery is how often an entry is asked to stop, until it has.
const abortEvery = 100 * time.Millisecond

// ErrInterrupted says that a session's entry was stopped by its context.
var ErrInterrupted = errors.New("interrupted")

// A Session is a job whose program grows by one entry at a time. Entries are
// compiled here, and run wherever the main task is. Other tasks run on between them.
// It is for one goroutine at a time.
type Session struct {
	compiler *compiler.Session
	job      *host.Job
	rests    chan runner.Rest
	stop     context.CancelFunc
	over     chan struct{}
	err      error // Why it is over.
}

// NewSession returns a session that has had no entries, and does not run yet.
func NewSession(options host.Options) (*Session, error) {
	source, err := compiler.NewSession([]compiler.Entry{{}}, compiler.Options{Library: prelude.FS()})
	if err != nil {
		return nil, err
	}
	program, err := engine.Load(&wire.Program{Units: source.Units()})
	if err != nil {
		return nil, err
	}
	job, err := (*host.Program)(program).Start(options)
	return &Session{compiler: source, job: job}, err
}

// LoadSession returns the session that [Session.Save] wrote. It does not run yet.
func LoadSession(snapshot []byte, options host.Options) (*Session, error) {
	job, err := host.Resume(snapshot, options)
	if err != nil {
		return nil, err
	}
	s := &Session{job: job}
	s.compiler, err = restoreCompiler(s.home().Source())
	if err != nil {
		job.Close()
		return nil, err
	}
	return s, nil
}

// restoreCompiler gives back the names that later entries need.
func restoreCompiler(saved *engine.Job) (*compiler.Session, error) {
	var entries []compiler.Entry
	if !saved.Program().IsSession() || json.Unmarshal(saved.Facts().Entries, &entries) != nil {
		return nil, hint.Errorf("that is a saved job, not a session").Suggest("`godwit resume` goes on with it")
	}
	source, err := compiler.RestoreSession(entries, saved.Program().Code().Units, compiler.Options{Library: prelude.FS()})
	if err != nil {
		return nil, hint.Errorf("cannot go on with that session: %v", err).
			Suggest("if a later release of godwit saved it, upgrade this one; `godwit inspect` shows its variables")
	}
	return source, nil
}

func (s *Session) home() *runner.Job { return (*runner.Job)(s.job) }

// Start sets the session going as a job of the cluster.
func (s *Session) Start(c *Cluster, options RunOptions) error {
	ctx, stop := context.WithCancel(context.Background())
	begun := make(chan struct{})
	s.rests, s.stop, s.over = make(chan runner.Rest, 1), stop, make(chan struct{})
	s.home().Watch(&runner.Watcher{Begun: func() { close(begun) }, Rested: func(rest runner.Rest) {
		select {
		case <-s.rests: // Only the latest can be the one that is awaited.
		default:
		}
		s.rests <- rest
	}})
	go func() {
		defer close(s.over)
		_, s.err = c.Run(ctx, s.job, options)
		if s.err == nil {
			s.err = &host.ExitError{}
		}
	}()
	select {
	case <-begun:
		s.noteEntries()
		return nil
	case <-s.over:
		return s.err
	}
}

// Over is closed once the job has ended, as by exit(). Err then says why.
func (s *Session) Over() <-chan struct{} { return s.over }

// Err returns nil while the session goes on.
func (s *Session) Err() error {
	select {
	case <-s.over:
		return s.err
	default:
		return nil
	}
}

// Enter compiles and runs an entry, which prints the value of its last expression.
// Path names the file that the text came from, if it did.
//
// The error may be lang.Diagnostics, a [*host.Failure], or [ErrInterrupted] if ctx
// ends first. Unless it is the session's [Session.Err], no state has been lost.
func (s *Session) Enter(ctx context.Context, text, path string) error {
	if err := s.compiler.Add(text, path); err != nil {
		return err
	}
	units := s.compiler.Units()
	unit := len(units) - 1
	s.noteEntries()
	if err := s.home().Enter(units[unit]); err != nil {
		s.Close()
		s.err = fmt.Errorf("the entry %w", err)
		return s.err
	}
	interrupted := ctx.Done()
	var again <-chan time.Time
	for {
		select {
		case <-s.over:
			return s.err
		case rest := <-s.rests:
			if rest.Unit == unit {
				return s.rested(ctx, rest)
			}
			continue
		case <-interrupted:
		case <-again:
		}
		s.home().Abort(unit, &host.Failure{Kind: "task", Message: ErrInterrupted.Error()})
		interrupted, again = nil, time.After(abortEvery)
	}
}

func (s *Session) rested(ctx context.Context, rest runner.Rest) error {
	if rest.Failure == nil {
		return nil
	}
	s.compiler.Withdraw(func(global int) bool { return global < len(rest.Set) && rest.Set[global] == 1 })
	s.noteEntries()
	if ctx.Err() != nil {
		return ErrInterrupted
	}
	return rest.Failure
}

func (s *Session) noteEntries() {
	entries := s.compiler.Entries()
	s.home().SetEntries(func() []byte {
		encoded, _ := json.Marshal(entries) // No field of an entry can fail to encode.
		return encoded
	})
}

// TypeOf spells the type of an expression, without running it.
func (s *Session) TypeOf(expression string) (string, error) { return s.compiler.TypeOf(expression) }

// Index says what the names in some text would stand for in the next entry, and what could stand at the cursor.
func (s *Session) Index(text string, cursor int) (*symbol.Index, error) {
	return s.compiler.Index(text, cursor)
}

// Host returns the name of the host where the next entry would run.
func (s *Session) Host() string { return s.home().Host() }

// Save writes the session, with its source and all its tasks, to a file. The session goes on.
// It refuses to replace anything but an earlier save of this session.
func (s *Session) Save(ctx context.Context, path string) error {
	if err := disk.Prepare(path); err != nil {
		return err
	}
	return s.home().Snapshot(ctx, false, func(parts [][]byte) error { return writeSnapshot(path, "the session goes on unsaved", parts...) })
}

// Finish ends the session as a program ends. It waits for the tasks that can go on, unless ctx
// ends first, and gives a [*host.Failure] if one has failed and nothing awaited it.
func (s *Session) Finish(ctx context.Context) error {
	s.home().Finish()
	select {
	case <-s.over:
	case <-ctx.Done():
	}
	return cmp.Or(s.Err(), ctx.Err())
}

// Stop ends a session that has started, from any goroutine. It does not wait.
func (s *Session) Stop() { s.stop() }

// Close ends the session and its tasks.
func (s *Session) Close() {
	if s.stop != nil {
		s.stop()
		<-s.over
	}
	s.job.Close()
}
