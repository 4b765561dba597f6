package files

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestANewerJournalIsRefusedAndKept(t *testing.T) {
	const text = `{"format":3,"job":{"of":"another shape"}}` + "\nnot JSON\n"
	path := filepath.Join(t.TempDir(), "job.gws.files")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	server := newHome(t, false).server
	if _, err := server.Resume(Start{Journal: path, Job: "job"}); err == nil || !strings.Contains(err.Error(), "upgrade Godwit on this machine") {
		t.Errorf("got %v", err)
	}
	server.Close(false)
	if kept, err := os.ReadFile(path); string(kept) != text {
		t.Errorf("the journal now holds %q, error %v", kept, err)
	}
}

// A wrong count would have the job pass over changes that it has never made.
func TestAJournalWithOneWrongDigitIsRefused(t *testing.T) {
	h := newHome(t, true)
	h.check(add(h.goOn(), "log", "one\n"))
	text, err := os.ReadFile(h.journal)
	h.check(err)
	h.check(os.WriteFile(h.journal, bytes.Replace(text, []byte(`"last":1`), []byte(`"last":9`), 1), 0o600))
	if err := h.restart(); err == nil || !strings.Contains(err.Error(), "is damaged at line") {
		t.Errorf("got %v", err)
	}
}
