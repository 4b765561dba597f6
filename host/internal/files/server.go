package files

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/godwit-vm/godwit/stdlib"
)

var errNoFiles = fmt.Errorf("%w: this task has been given no files of its home", stdlib.ErrDenied)

// A Server has a job's files, at its home or in a share.
type Server struct {
	files stdlib.Files
	// Gate, if not nil, says what a task that is away may reach. Set it before use.
	Gate *Gate
	// Turn, if not nil, is shared by the servers with journals that may append to one file. Set it before use.
	Turn sync.Locker

	mu      sync.Mutex
	history map[string]*history // By key.
	journal *journal            // Or nil.
	held    map[string]uint64
	// partial says that other servers change the same files.
	partial bool
}

// NewServer serves files.
func NewServer(files stdlib.Files) *Server {
	return &Server{files: files, history: map[string]*history{}, held: map[string]uint64{}}
}

// Files returns what is served.
func (s *Server) Files() stdlib.Files { return s.files }

// Resume lets a saved task go on with the files that it had open at home.
func (s *Server) Resume(savedNotes []byte) {
	if len(savedNotes) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, count := range readNotes(savedNotes).held {
		s.held[name] = max(s.held[name], count)
	}
}

func (s *Server) hold(name string, open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	(&notes{held: s.held}).hold(name, open)
}

// channel is for a task in this process. The files gather small writes
// themselves, but the journal needs each append to land at once.
func (s *Server) channel(task string) *channel {
	return &channel{server: s, task: task, buffered: s.journal != nil, exchange: func(ops []op) ([]result, error) {
		results := make([]result, len(ops))
		for i := range ops {
			results[i] = s.do(task, &ops[i])
		}
		return results, nil
	}}
}

// Serve answers the request of a task that is away. Any goroutine may call it.
// A nil server denies everything.
func (s *Server) Serve(message []byte) []byte {
	r, err := decodeRequest(message)
	if err != nil {
		return nil
	}
	results := make([]result, len(r.Ops))
	for i := range r.Ops {
		o := &r.Ops[i]
		o.Durable = false // Whoever saves the job sees to that.
		if results[i].Problem = problemOf(s.admit(o)); results[i].Problem == nil {
			results[i] = s.do(r.Task, o)
		}
	}
	return encode(results, results[len(results)-1].data)
}

func (s *Server) admit(o *op) error {
	if s == nil {
		return errNoFiles
	}
	if s.Gate == nil || o.Verb == verbFlush || o.Verb == verbClose {
		return nil
	}
	if o.Verb == verbRemove || o.Verb == verbRename {
		return cmp.Or(s.Gate.checkName(o.Path), s.Gate.checkName(cmp.Or(o.To, o.Path)))
	}
	s.mu.Lock()
	// Only the very spelling: through a link, "a/../b" need not be "b".
	open := s.held[key(o.Path)] > 0 && s.Gate.same(o.Path, key(o.Path))
	s.mu.Unlock()
	return s.Gate.check(o.Path, open)
}

func (s *Server) do(task string, o *op) (r result) {
	var err error
	switch o.Verb {
	case verbRead:
		var n int
		r.data = make([]byte, o.Size)
		n, err = s.files.ReadAt(o.Path, r.data, o.Offset)
		r.data = r.data[:n]
	case verbStat:
		r.Info, err = s.files.Stat(o.Path)
	case verbList:
		r.Entries, err = s.files.List(o.Path)
	case verbMkdir:
		err = s.files.Mkdir(o.Path)
	case verbClose:
		err = s.files.Close(o.Path)
	case verbFlush:
		err = s.files.Flush(o.Durable)
		s.mu.Lock()
		s.journal.rest()
		s.mu.Unlock()
	case verbWrite, verbAppend, verbCreate, verbRemove, verbRename:
		err = s.change(task, o)
	default:
		err = fmt.Errorf("the home does not know how to %q; install the same release there", o.Verb)
	}
	r.Problem = problemOf(err)
	return r
}
