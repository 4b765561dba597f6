package ui

import (
	"context"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

const (
	// tailSize is how much of a job's output is kept.
	tailSize = 64 << 10
	// unwatched is how long output is followed after a page last asked for it.
	unwatched = 30 * time.Second
	// followAgain is the pause after a job could not be followed.
	followAgain = 2 * time.Second
	// reportedRound is one that no tail reaches.
	reportedRound = math.MaxInt32
)

// A tail is the end of a job's output.
type tail struct {
	mu       sync.Mutex
	round    int // Raised when the output is read again from its start.
	pieces   []piece
	start    int64 // The offset of the first piece.
	end      int64
	ending   *cluster.Ending
	err      error
	follower *time.Timer // Stops the one who follows. Nil if there is none.
	stopped  time.Time
}

type piece = cluster.Printed

type stream struct {
	*tail
	stderr bool
}

func (s stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.pieces); n == 0 || s.pieces[n-1].Stderr != s.stderr {
		s.pieces = append(s.pieces, piece{Stderr: s.stderr})
	}
	last := &s.pieces[len(s.pieces)-1]
	last.Bytes, s.end = append(last.Bytes, data...), s.end+int64(len(data))
	s.pieces, s.start = from(s.pieces, s.end-s.start-tailSize), max(s.start, s.end-tailSize)
	return len(data), nil
}

// from drops the first skip bytes of pieces, in place.
func from(pieces []piece, skip int64) []piece {
	for len(pieces) > 0 && skip >= int64(len(pieces[0].Bytes)) {
		pieces, skip = pieces[1:], skip-int64(len(pieces[0].Bytes))
	}
	if len(pieces) > 0 && skip > 0 {
		pieces[0].Bytes = pieces[0].Bytes[skip:]
	}
	return pieces
}

func (t *tail) ended() *cluster.Ending {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ending
}

// follow keeps the tail filled for a while longer.
func (t *tail) follow(ctx context.Context, c *cluster.Cluster, job string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.follower != nil {
		t.follower.Reset(unwatched)
		return
	} else if t.ending != nil || time.Since(t.stopped) < followAgain {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	t.round, t.pieces, t.start, t.end, t.err = t.round+1, nil, 0, 0, nil
	t.follower = time.AfterFunc(unwatched, cancel)
	go func() {
		defer cancel()
		ending, err := c.Follow(ctx, job, cluster.FollowOptions{Stdout: stream{t, false}, Stderr: stream{t, true}, ToTheEnd: true})
		t.mu.Lock()
		defer t.mu.Unlock()
		t.follower.Stop()
		t.ending, t.follower, t.stopped = ending, nil, time.Now()
		if ctx.Err() == nil {
			t.err = err
		}
	}()
}

type outputView struct {
	Round int `json:"round"`
	// Pieces reach from Start to End. If Start is not what was asked for, they replace what the page has.
	Start  int64   `json:"start"`
	End    int64   `json:"end"`
	Pieces []piece `json:"pieces"`
	// Cut says that the job printed more before what is kept, and Whole that it prints nothing after End.
	Cut     bool        `json:"cut"`
	Whole   bool        `json:"whole"`
	Problem *hint.Error `json:"problem"`
}

// since returns what a page that has read up to an offset lacks.
func (t *tail) since(round int, offset int64) outputView {
	t.mu.Lock()
	defer t.mu.Unlock()
	if round != t.round || offset < t.start || offset > t.end {
		offset = t.start
	}
	return outputView{
		Round: t.round, Start: offset, End: t.end, Pieces: from(append([]piece{}, t.pieces...), offset-t.start),
		Cut: t.start > 0, Whole: t.ending != nil, Problem: hint.Of(t.err),
	}
}

// reportedSince is since for the output in a report, which a page needs only once.
func reportedSince(report *cluster.Report, round int) outputView {
	view := outputView{Round: reportedRound, Pieces: []piece{}, Cut: report.OutputCut, Whole: true}
	if round != reportedRound {
		view.Pieces = append(view.Pieces, report.Output...)
	}
	return view
}

func (s *Server) output(r *http.Request) (outputView, error) {
	line, err := s.jobOf(r)
	if err != nil {
		return outputView{}, err
	}
	if line.report != nil {
		return reportedSince(line.report, number(r, "round")), nil
	}
	if !line.Visiting && (!line.Ended || line.Detached) {
		line.job.output.follow(s.watch.ctx, s.cluster, line.Name)
	}
	offset, _ := strconv.ParseInt(r.FormValue("offset"), 10, 64) // Then it gets all that there is.
	return line.job.output.since(number(r, "round"), offset), nil
}
