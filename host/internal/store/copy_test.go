package store

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/godwit-vm/godwit/internal/copier"
	"github.com/godwit-vm/godwit/wire"
)

// blockSize is the copier's, so that changes fall within blocks and across them.
const blockSize = 64 << 10

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contents gives each path of a job with its kind and a sum of its bytes.
func contents(t *testing.T, f Folder) map[string]string {
	all := map[string]string{}
	for _, top := range []string{Work, Output, Journal} {
		must(t, copier.Walk(f.Path(top), top, nil, func(file, name string, info fs.FileInfo) error {
			data, _ := os.ReadFile(file)
			all[name] = fmt.Sprint(info.Mode()&(fs.ModeDir|0o100), sha256.Sum256(data))
			return nil
		}))
	}
	states, err := f.states()
	must(t, err)
	if len(states) > 0 {
		data, _ := os.ReadFile(f.Path(states[0].name()))
		all["state"] = states[0].name() + string(data)
	}
	return all
}

// A source is a folder, and its way to another.
type source struct {
	from    Folder
	sender  *copier.Sender
	changes bytes.Buffer
}

func sourceFor(t *testing.T, from, to Folder) *source {
	var description bytes.Buffer
	must(t, to.Describe(&description))
	s := &source{from: from}
	s.sender = copier.NewSender(&s.changes)
	must(t, s.sender.Learn(&description))
	return s
}

// changesOf calls meanwhile between two passes over the files.
func changesOf(t *testing.T, s *source, meanwhile func()) []byte {
	s.changes.Reset()
	must(t, s.from.SendState(s.sender, true))
	must(t, s.from.SendFiles(s.sender))
	meanwhile()
	must(t, s.from.SendFiles(s.sender))
	_, err := s.sender.End()
	must(t, err)
	return s.changes.Bytes()
}

func writeAt(path string, data []byte, offset int64) {
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteAt(data, offset)
		_ = file.Close()
	}
}

// disturb does what a job might. Some of it fails, since files and folders share the names.
func disturb(f Folder, random *rand.Rand) {
	path := func() string {
		return filepath.Join(f.Path(Work), []string{"a", "b", "c", "a/a", "a/b", "b/a/a"}[random.IntN(6)])
	}
	for range 4 {
		switch size := random.Int64N(3 * blockSize); random.IntN(9) {
		case 0:
			_ = os.MkdirAll(path(), 0o700)
		case 1:
			_ = os.RemoveAll(path())
		case 2:
			_ = os.Rename(path(), path())
		case 3:
			_ = os.Truncate(path(), size)
		case 4:
			_ = os.Chmod(path(), 0o700)
		default:
			writeAt(path(), fmt.Append(nil, random.Int()), size)
		}
	}
}

func TestACopyIsTheOldFolderOrTheNew(t *testing.T) {
	for seed := range uint64(6) {
		random, from, to := rand.New(rand.NewPCG(seed, 0)), Folder(t.TempDir()), Folder(t.TempDir())
		must(t, from.Empty())
		source, printed := sourceFor(t, from, to), int64(0)
		for round := range 15 {
			text := bytes.Repeat([]byte{byte(round)}, random.IntN(blockSize))
			writeAt(from.Path(Output), text, printed)
			printed += int64(len(text))
			must(t, from.Save(printed, wire.FileOf([]byte{byte(round)}), new(wire.Pile)))
			disturb(from, random)
			changes, want := changesOf(t, source, func() { disturb(from, random) }), contents(t, from)
			some := func() io.Reader { return bytes.NewReader(changes[:random.IntN(len(changes))]) }
			switch random.IntN(3) {
			case 0: // The sender dies.
				want = contents(t, to)
				if to.Target().Update(some()) == nil {
					t.Fatal("half a list was taken")
				}
				source = sourceFor(t, from, to)
			case 1: // The receiver dies, and again as it tries to finish.
				must(t, os.WriteFile(to.Path("patch"), changes, 0o600))
				_, _ = to.Target().Overwrite(some()), to.Target().Overwrite(some())
				must(t, to.Target().Settle())
			default:
				must(t, to.Target().Update(bytes.NewReader(changes)))
			}
			if got := contents(t, to); !maps.Equal(got, want) {
				t.Fatalf("seed %d, round %d:\n got %v\nwant %v", seed, round, got, want)
			}
		}
	}
}

func TestChangesStayWithinTheJob(t *testing.T) {
	for _, path := range []string{"../x", "work/../../x", "/x", recordName, "patch", ""} {
		var changes bytes.Buffer
		must(t, copier.Send(&changes, func(s *copier.Sender) error { return s.AddBytes(nil, path) }))
		if Folder(t.TempDir()).Target().Update(&changes) == nil {
			t.Errorf("%q was taken", path)
		}
	}
}
