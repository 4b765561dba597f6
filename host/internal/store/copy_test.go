package store

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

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
		must(t, f.walk(top, func(name string, info fs.FileInfo) error {
			data, _ := os.ReadFile(f.Path(name))
			all[name] = fmt.Sprint(headOf(name, info).verb, sumOf(data))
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

func sourceFor(t *testing.T, from, to Folder) *Source {
	var description bytes.Buffer
	must(t, to.Describe(&description))
	source, err := NewSource(from, &description)
	must(t, err)
	return source
}

// changesOf calls meanwhile between two passes over the files.
func changesOf(t *testing.T, source *Source, meanwhile func()) []byte {
	var changes bytes.Buffer
	must(t, source.SendState(&changes, true))
	must(t, source.SendFiles(&changes))
	meanwhile()
	must(t, source.SendFiles(&changes))
	must(t, source.End(&changes))
	return changes.Bytes()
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
			must(t, from.Save(printed, [][]byte{{byte(round)}}))
			disturb(from, random)
			changes, want := changesOf(t, source, func() { disturb(from, random) }), contents(t, from)
			some := func() io.Reader { return bytes.NewReader(changes[:random.IntN(len(changes))]) }
			switch random.IntN(3) {
			case 0: // The sender dies.
				if want = contents(t, to); to.Update(some()) == nil {
					t.Fatal("half a list was taken")
				}
				source = sourceFor(t, from, to)
			case 1: // The receiver dies, and again as it tries to finish.
				must(t, to.stage(bytes.NewReader(changes)))
				_, _ = to.apply(some()), to.apply(some())
				must(t, to.Settle())
			default:
				must(t, to.Update(bytes.NewReader(changes)))
			}
			if got := contents(t, to); !maps.Equal(got, want) {
				t.Fatalf("seed %d, round %d:\n got %v\nwant %v", seed, round, got, want)
			}
		}
	}
}

func TestOnlyWhatChangedIsSent(t *testing.T) {
	from, to := Folder(t.TempDir()), Folder(t.TempDir())
	must(t, from.Empty())
	large, long := from.Path(Work+"/large"), time.Now().Add(-time.Hour)
	must(t, os.WriteFile(large, make([]byte, 50*blockSize), 0o600))
	must(t, os.Chtimes(large, long, long))
	source := sourceFor(t, from, to)
	must(t, to.Overwrite(bytes.NewReader(changesOf(t, source, func() {}))))
	for _, source := range []*Source{source, sourceFor(t, from, to)} {
		if sent := len(changesOf(t, source, func() {})); sent != editHead {
			t.Errorf("%d bytes were sent for no change", sent)
		}
	}
	writeAt(large, []byte("x"), 20*blockSize)
	if sent := len(changesOf(t, source, func() {})); sent < blockSize || sent > blockSize+100 {
		t.Errorf("%d bytes were sent for a change of one", sent)
	}
}

func TestChangesStayWithinTheJob(t *testing.T) {
	for _, path := range []string{"../x", "work/../../x", "/x", recordName, patchName, ""} {
		var changes bytes.Buffer
		must(t, edit{verb: isFile, path: path}.writeTo(&changes))
		must(t, edit{verb: endOfList}.writeTo(&changes))
		if Folder(t.TempDir()).Update(&changes) == nil {
			t.Errorf("%q was taken", path)
		}
	}
}
