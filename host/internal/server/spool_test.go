package server

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/runner"
	"github.com/godwit-vm/godwit/host/internal/store"
	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// A listeningKeeper takes in frames, and confirms them.
type listeningKeeper struct {
	last    uint64
	printed string
	saved   int
}

func (keeper *listeningKeeper) Send(f traffic.Frame) {
	keeper.last = f.Number
	_ = traffic.Unpack(f.Data, func(m traffic.Message) { // What is missed shows below.
		if output, ok := m.Body.(traffic.Output); ok {
			keeper.printed += string(output.Text)
		} else if c, ok := m.Body.(traffic.Checkpoint); ok && len(c.Saved.State) > 0 {
			keeper.saved++
		}
	})
}

func (*listeningKeeper) Unsent() int { return 0 }

func (keeper *listeningKeeper) Receive() (traffic.Frame, error) {
	if keeper.last == 0 {
		return traffic.Frame{}, io.EOF
	}
	return traffic.Frame{Heard: keeper.last}, nil
}

func (*listeningKeeper) Close() {}

// Each released format leaves a deputy and a visit here, of a task that was counting past 50.
func TestSpoolsOfEveryFormatStillOpen(t *testing.T) {
	for format := 1; format <= 1; format++ {
		items := store.Spool(fmt.Sprint("testdata/away", format)).All(func(damage string) { t.Error(damage) })
		if len(items) != 2 || items[0].Deputy == items[1].Deputy {
			t.Fatalf("format %d has %+v", format, items)
		}
		for _, item := range items {
			var keeper listeningKeeper
			if !item.Deputy {
				if err := traffic.Replay(item.Body, &keeper); err != nil {
					t.Fatal(err)
				}
			} else if transfer, err := runner.UnpackTransfer(item.Terms, item.Body, engine.Load); err != nil {
				t.Fatal(err)
			} else {
				task, err := transfer.Program.Restore(transfer.Handover.Ledger.Live[1].Saved.State, engine.Mode{})
				if err != nil {
					t.Fatal(err)
				}
				task.Close()
				keeper.saved, keeper.printed = 1, string(transfer.Handover.Output[0].Body)
			}
			if keeper.saved == 0 || !strings.Contains(keeper.printed, "\n50\n51\n") {
				t.Errorf("%s has %d states, and the output %q", item.Terms.Job, keeper.saved, keeper.printed)
			}
		}
	}
}

func TestADamagedOrNewerSpoolIsNamedAndKept(t *testing.T) {
	for at, want := range map[int]string{4: "needs a newer godwit", 100: "is damaged"} {
		folder := t.TempDir()
		if err := store.Spool(folder).Put(store.SpoolItem{Name: "a", Body: []byte("body")}); err != nil {
			t.Fatal(err)
		}
		paths, _ := filepath.Glob(filepath.Join(folder, "*"))
		data, _ := os.ReadFile(paths[0])
		if data[at] += 9; os.WriteFile(paths[0], data, 0o600) != nil {
			t.Fatal("cannot spoil the file")
		}
		var said string
		items := store.Spool(folder).All(func(damage string) { said = damage })
		if _, err := os.Stat(paths[0]); len(items) > 0 || !strings.Contains(said, want) || err != nil {
			t.Errorf("got %d items, the notice %q and error %v", len(items), said, err)
		}
	}
}
