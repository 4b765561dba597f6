package sweep

import (
	"encoding/json"

	"github.com/godwit-vm/godwit/internal/disk"
)

// JournalVersion is the newest format of a journal, which is a [disk.Log] of records.
const JournalVersion = 1

var journalFormat = disk.Format{Name: "sweep journal", Version: JournalVersion}

// A record has one of its fields. The first has Sweep.
type record struct {
	Sweep *Definition `json:"sweep,omitzero"`
	Row   *Row        `json:"row,omitzero"`
	Begun *Begun      `json:"begun,omitzero"`
	// Spent is the most that the sweep can have spent before it writes another such record.
	Spent *float64 `json:"spent,omitzero"`
}

// A Definition says whose journal it is.
type Definition struct {
	ID     string `json:"id"`   // The same for two sweeps only if they give the same rows.
	What   string `json:"what"` // For people to read.
	Points int64  `json:"points"`
}

// A Row is a point that has finished. Of two for one point, the later counts.
type Row struct {
	Point  int64   `json:"point"` // From 0.
	Failed bool    `json:"failed,omitzero"`
	Result []Field `json:"result,omitzero"`
	Host   string  `json:"host"`
	Use
	Error string `json:"error,omitzero"`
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

// A Begun is a point that was stopped, and what it had taken by then.
type Begun struct {
	Point int64 `json:"point"`
	Use
}
