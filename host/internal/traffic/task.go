package traffic

import (
	"cmp"
	"strconv"
	"strings"
)

// TaskStatus is what is known of a task.
type TaskStatus struct {
	ID          string `json:"id"`
	Host        string `json:"host"`
	State       string `json:"state"` // running, waiting, moving or unreachable
	Steps       uint64 `json:"steps"`
	NativeSteps uint64 `json:"native_steps,omitzero"`
	HeapBytes   uint64 `json:"heap_bytes"`
	WaitingFor  string `json:"waiting_for"`
	// Why says why the task is where it is.
	Why string `json:"why"`
	// Seconds is how long it has had a core here while the worker was timing its tasks.
	Seconds float64 `json:"seconds,omitzero"`
	// Place is the file and line at which a waiting task stands.
	Place string `json:"place,omitzero"`
	// What the task last gave to task.progress.
	Done  float64 `json:"done,omitzero"`
	Total float64 `json:"total,omitzero"`
}

// Main is the id of a job's main task.
const Main = ""

// Name returns how a message to the user calls a task.
func Name(id string) string {
	if id == Main {
		return "the main task"
	}
	return "task " + id
}

// CompareIDs puts parents before their children, and those in the order of their birth.
func CompareIDs(a, b string) int {
	for a != b {
		var first, second string
		first, a, _ = strings.Cut(a, "/")
		second, b, _ = strings.Cut(b, "/")
		if order := cmp.Or(len(first)-len(second), cmp.Compare(first, second)); order != 0 {
			return order
		}
	}
	return 0
}

// Parent returns the id of the task that spawned another.
func Parent(id string) string { return id[:max(strings.LastIndexByte(id, '/'), 0)] }

// Child returns the id of a task's child, counting from 1.
func Child(parent string, count uint64) string {
	if parent == Main {
		return strconv.FormatUint(count, 10)
	}
	return parent + "/" + strconv.FormatUint(count, 10)
}
