package cluster

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestANoteIsReadUnlessItIsDamagedOrTooNew(t *testing.T) {
	path := filepath.Join(t.TempDir(), "note")
	writeNote(path, []string{"a"})
	if got, found, err := readNote[[]string](path); !found || err != nil || !slices.Equal(got, []string{"a"}) {
		t.Errorf("got %q, %t, %v", got, found, err)
	}
	for text, refused := range map[string]bool{`{"version":1,"cont`: false, `{"version":2,"content":{}}`: true} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, found, err := readNote[[]string](path); found || (err != nil) != refused {
			t.Errorf("%s gives %t, %v", text, found, err)
		}
	}
}
