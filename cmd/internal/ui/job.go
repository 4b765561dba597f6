package ui

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/vm"
)

// A browser is sent a screenful, however large the job is.
const (
	pageSize   = 10
	mostLanes  = 200
	mostStays  = 300 // Of each task.
	mostMoves  = 5
	mostFrames = 40
	mostUsages = 5
)

type jobView struct {
	// Tasks are Matched tasks from Offset on.
	Tasks    []cluster.TaskStatus `json:"tasks"`
	Matched  int                  `json:"matched"`
	Offset   int                  `json:"offset"`
	PageSize int                  `json:"page_size"`
	Chosen   *cluster.TaskStatus  `json:"chosen"`
	Timeline timeline             `json:"timeline"`
	Sweep    *cluster.SweepStatus `json:"sweep,omitzero"`
}

func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.FormValue(name)) // What is missing counts as 0.
	return max(n, 0)
}

func (s *Server) job(r *http.Request) (view jobView, err error) {
	line, err := s.watch.find(r.FormValue("job"))
	if err != nil {
		return view, err
	}
	j, chosen, deadline := line.job, r.FormValue("task"), time.Now().Add(patience)
	if !line.Ended && !line.Visiting {
		j.history.begin()
		if line.Sweep != nil {
			j.rows.begin()
		}
	}
	tasks := j.tasks.await(deadline).value.tasks
	if !line.Ended {
		view = pageOf(tasks, r.FormValue("filter"), number(r, "offset"))
		if i := slices.IndexFunc(tasks, func(t cluster.TaskStatus) bool { return t.ID == chosen }); i >= 0 {
			view.Chosen = &tasks[i]
		}
	}
	history := j.history.await(deadline)
	view.Timeline = timelineOf(history.value, chosen, min(number(r, "lanes"), mostLanes))
	view.Timeline.Seen, view.Timeline.Problem = history.at, hint.Of(history.err)
	view.Sweep = j.lastRows.Load()
	if view.Sweep == nil {
		view.Sweep = j.rows.await(deadline).value
	}
	return view, nil
}

// pageOf keeps the tasks that hold every word of the filter.
func pageOf(tasks []cluster.TaskStatus, filter string, offset int) jobView {
	if words := strings.Fields(strings.ToLower(filter)); len(words) > 0 {
		var matched []cluster.TaskStatus
		for _, t := range tasks {
			text := strings.ToLower(t.ID + " " + t.Host + " " + t.State + " " + t.WaitingFor)
			if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
				matched = append(matched, t)
			}
		}
		tasks = matched
	}
	offset = min(offset, max(len(tasks)-1, 0)) / pageSize * pageSize
	return jobView{Tasks: tasks[offset:min(offset+pageSize, len(tasks))], Matched: len(tasks), Offset: offset, PageSize: pageSize}
}

type timeline struct {
	// Lanes has the stays of one task in each.
	Lanes [][]cluster.Stay `json:"lanes"`
	// Hidden counts the tasks with no lane, and Forgotten the stays that are not known or not sent.
	Hidden    int         `json:"hidden"`
	Forgotten uint64      `json:"forgotten"`
	Moves     []move      `json:"moves"` // The newest first.
	Seen      time.Time   `json:"seen,omitzero"`
	Problem   *hint.Error `json:"problem"`
}

type move struct {
	cluster.Stay
	Left string `json:"left"`
}

// timelineOf gives lanes to the chosen task, then to those that have moved, then to those that still run.
func timelineOf(history cluster.History, chosen string, most int) timeline {
	t := timeline{Forgotten: history.Forgotten}
	byTask := map[string]int{}
	for _, stay := range history.Stays {
		i, known := byTask[stay.Task]
		if known {
			t.Moves = append(t.Moves, move{stay, t.Lanes[i][len(t.Lanes[i])-1].Host})
		} else {
			i, byTask[stay.Task], t.Lanes = len(t.Lanes), len(t.Lanes), append(t.Lanes, nil)
		}
		t.Lanes[i] = append(t.Lanes[i], stay)
	}
	slices.Reverse(t.Moves)
	t.Moves = t.Moves[:min(len(t.Moves), mostMoves)]
	rank := func(lane []cluster.Stay) int {
		last := lane[len(lane)-1]
		return slices.Index([]bool{last.Task == chosen, len(lane) > 1, last.Until.IsZero(), true}, true)
	}
	slices.SortStableFunc(t.Lanes, func(a, b []cluster.Stay) int { return rank(a) - rank(b) })
	t.Hidden = max(len(t.Lanes)-most, 0)
	t.Lanes = t.Lanes[:len(t.Lanes)-t.Hidden]
	slices.SortFunc(t.Lanes, func(a, b []cluster.Stay) int { // Which puts sim/2 before sim/10.
		return slices.CompareFunc(strings.Split(a[0].Task, "/"), strings.Split(b[0].Task, "/"), func(a, b string) int {
			return cmp.Or(len(a)-len(b), strings.Compare(a, b))
		})
	})
	for i, lane := range t.Lanes {
		old := max(len(lane)-mostStays, 0)
		t.Lanes[i], t.Forgotten = lane[old:], t.Forgotten+uint64(old)
	}
	return t
}

type stackView struct {
	Steps   uint64        `json:"steps"`
	Frames  []vm.Frame    `json:"frames"` // The innermost first.
	Deeper  int           `json:"deeper"` // How many more there are.
	Globals []vm.Variable `json:"globals"`
	Heap    []vm.Usage    `json:"heap"`
}

// stack copies the whole job to look at one task, so the page asks for it only when told to.
func (s *Server) stack(r *http.Request) (stackView, error) {
	in, err := s.cluster.Inspect(r.Context(), r.FormValue("task"))
	shown := min(len(in.Stack), mostFrames)
	return stackView{in.Steps, in.Stack[:shown], len(in.Stack) - shown, in.Globals, in.Heap[:min(len(in.Heap), mostUsages)]}, err
}
