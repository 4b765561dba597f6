package cluster

import (
	"encoding/json"
	"os"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file keeps the small notes that a run leaves beside its checkpoint for the next.

const noteVersion = 1

type note[T any] struct {
	Version int `json:"version"`
	Content T   `json:"content"`
}

// writeNote reports no error: the job's saves tell of a disk that fails.
func writeNote[T any](path string, content T) {
	text, _ := json.Marshal(note[T]{noteVersion, content}) // Plain data cannot fail.
	_ = disk.WritePrivate(path, text)
}

// readNote reports false if there is none, or it is damaged. One of a later release is an error.
func readNote[T any](path string) (content T, found bool, err error) {
	text, _ := os.ReadFile(path) // Most runs leave none.
	var stored note[json.RawMessage]
	if json.Unmarshal(text, &stored) != nil {
		return content, false, nil
	}
	if stored.Version > noteVersion {
		return content, false, hint.Errorf("%s has format %d, and this release of Godwit reads up to %d", path, stored.Version, noteVersion).
			Suggest("upgrade Godwit on this machine")
	}
	found = json.Unmarshal(stored.Content, &content) == nil
	return content, found, nil
}
