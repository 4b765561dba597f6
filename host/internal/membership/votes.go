package membership

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/godwit-vm/godwit/host/internal/replica"
	"github.com/godwit-vm/godwit/internal/disk"
)

const (
	// votesKeptFor outlasts any process that could still take part in the job: a host keeps an ended one for 30 days.
	votesKeptFor = 60 * 24 * time.Hour
	votePatience = 2 * time.Second
	voteSuffix   = ".json"
)

// Votes is the folder in which a member is a witness of jobs, with a file for each.
//
// Any process of the member answers from it. So hosts that share a GODWIT_HOME
// are one witness, which goes on voting when one of them dies.
type Votes string

// Step gives a request to the job's witness, and returns its answer once that is on disk.
func (v Votes) Step(request replica.Request) (replica.Witness, error) {
	path := filepath.Join(string(v), disk.Digest(request.View.Job))
	witness, err := readWitness(path)
	if err != nil || !witness.Step(request) {
		return witness, err
	}
	if err := os.MkdirAll(string(v), 0o700); err != nil {
		return witness, err
	}
	// Each job has its own lock, so a process that is suspended with one holds up no other job.
	lock, err := disk.TakeLock(path, votePatience)
	if err != nil {
		return witness, err
	}
	defer lock.Close() //nolint:errcheck // The vote is on disk by then.
	witness, err = readWitness(path)
	if err != nil || !witness.Step(request) {
		return witness, err
	}
	text, _ := json.Marshal(witness) // Plain data cannot fail.
	return witness, disk.WritePrivate(path+voteSuffix, text)
}

func readWitness(path string) (witness replica.Witness, err error) {
	text, err := os.ReadFile(path + voteSuffix)
	if errors.Is(err, os.ErrNotExist) {
		return witness, nil
	} else if err != nil {
		return witness, err
	}
	// One that has forgotten its promises must not vote again.
	if err := json.Unmarshal(text, &witness); err != nil {
		return witness, fmt.Errorf("%s is damaged: %w", path+voteSuffix, err)
	}
	return witness, nil
}

// Prune removes the votes on jobs of long ago.
func (v Votes) Prune() {
	files, _ := os.ReadDir(string(v)) // Then there are none.
	for _, file := range files {
		info, err := file.Info()
		if err != nil || filepath.Ext(file.Name()) != voteSuffix || time.Since(info.ModTime()) < votesKeptFor {
			continue
		}
		path := filepath.Join(string(v), file.Name())
		_ = os.Remove(path) // What stays only takes room.
		_ = os.Remove(path[:len(path)-len(voteSuffix)])
	}
}
