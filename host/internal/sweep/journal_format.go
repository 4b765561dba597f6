package sweep

import (
	"encoding/json"

	"github.com/godwit-vm/godwit/internal/disk"
)

// JournalVersion is the newest format of a journal, which is a [disk.Log] of records.
const JournalVersion = 2

var journalFormat = disk.Format{Name: "sweep journal", Version: JournalVersion}

// A record has one of its fields. The first has Sweep. None needs another, so a damaged one costs only itself.
type record struct {
	Sweep *Definition `json:"sweep,omitzero"`
	Row   *Row        `json:"row,omitzero"`
	Begun *Begun      `json:"begun,omitzero"`
	// Spent is the most that the sweep can have spent before it writes another such record.
	Spent *float64 `json:"spent,omitzero"`
}

// A Definition says what a journal's points run from there on.
type Definition struct {
	What string `json:"what"` // For people to read.
	Code Code   `json:"code"`
	// Seed stands in for the sweep's --seed, when none is given.
	Seed int64 `json:"seed"`
}

// A Code tells a program or a command, with the files that it is sent, from any other.
type Code struct {
	ID string `json:"id"`
	// Parts has a digest for each thing that went into the ID, by a name that its user knows.
	Parts map[string]string `json:"parts,omitzero"`
	// Defaults are those of a program's params, if they are plain literals.
	Defaults map[string]string `json:"defaults,omitzero"`
}

// A Point is one run that a sweep asks for.
type Point struct {
	Number int64    `json:"point"` // From 0. It is never given to another.
	Names  []string `json:"names"`
	Values []string `json:"values"`
	// Repeat counts the points before it that have the same values and Series.
	Repeat int64 `json:"repeat,omitzero"`
	// Series is how its sweep was seeded: "" for not at all, and else as in "7" or "same 7".
	Series string `json:"series,omitzero"`
	Seed   *int64 `json:"run_seed,omitzero"` // Nil if it has none, or that is not known.
	// Code is the ID of what ran it. If it was updated on the way, there are several, parted by "+".
	Code  string  `json:"code"`
	Clone *Origin `json:"clone,omitzero"`
}

// An Origin says how a clone came about.
type Origin struct {
	Parent   int64 `json:"parent"`
	Replaces int64 `json:"replaces"`
	At       int64 `json:"at"` // The parent's count of reports.
}

// A Row is a point that has finished, or that a search has paused. Of two for one point, the later counts.
type Row struct {
	Point
	Failed bool    `json:"failed,omitzero"`
	Paused bool    `json:"paused,omitzero"`
	Result []Field `json:"result,omitzero"`
	Host   string  `json:"host"`
	Use
	Error   string  `json:"error,omitzero"`
	Reports Reports `json:"reports,omitzero"`
}

// A Field is one of a record's, or with no name, the whole of another result.
type Field struct {
	Name  string          `json:"name,omitzero"`
	Value json.RawMessage `json:"value"`
}

// A Use is what a point has taken, wherever and however often it has run.
type Use struct {
	Seconds float64 `json:"seconds"`
	Cost    float64 `json:"cost"`
}

// Reports are what a point has said with task.report.
type Reports struct {
	Count int64 `json:"count"`
	// Values has the latest, and those that halving compares, by their count. They are text, since JSON has no nan.
	Values map[int64]string `json:"values"`
	// Steps says how far each task was at its latest, so that a report which is repeated does not count again.
	Steps map[string]uint64 `json:"steps"`
	// Waiting names the task that was paused in the latest, until that is heard again. An update makes it come at a later step.
	Waiting *string `json:"waiting,omitzero"`
}

// A Begun is a point that may have a state on disk, and what it had taken by then.
type Begun struct {
	Point
	Use
	Reports Reports `json:"reports,omitzero"`
	// Until is the count of reports at which it is to be paused, or 0.
	Until int64 `json:"until,omitzero"`
}
