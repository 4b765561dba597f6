package copier

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderOf makes a folder with some files.
func folderOf(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)))
	}
	return folder
}

func holds(t *testing.T, folder string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text, _ := os.ReadFile(filepath.Join(folder, name))
			got[name] = string(text)
		}
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("got %.40q, not %.40q", got, want)
	}
}

func listOf(t *testing.T, fill func(*Sender) error) *bytes.Buffer {
	var changes bytes.Buffer
	must(t, Send(&changes, fill))
	return &changes
}

func TestAFolderArrivesWithoutItsSecretOrItsLinks(t *testing.T) {
	want := map[string]string{"a/large": strings.Repeat("0123456\xff", bufferSize/3), "empty": "", "run": "true"}
	all := maps.Clone(want)
	all["keys/key"] = "secret"
	from := folderOf(t, all)
	secret := filepath.Join(from, "keys")
	must(t, os.Chmod(filepath.Join(from, "run"), 0o700))
	_ = os.Symlink(filepath.Join(secret, "key"), filepath.Join(from, "link")) // Windows may refuse.

	sent, copied := filepath.Join(t.TempDir(), "new"), filepath.Join(t.TempDir(), "new")
	must(t, Receive(listOf(t, func(s *Sender) error { return s.Add(from, ".", secret) }), sent))
	must(t, Copy(from, copied, true, secret))
	for _, to := range []string{sent, copied} {
		holds(t, to, want)
		for name, executable := range map[string]bool{"run": runtime.GOOS != "windows", "empty": false} {
			if info, err := os.Stat(filepath.Join(to, name)); err != nil || (info.Mode()&0o100 != 0) != executable {
				t.Errorf("%s is %v, with the error %v", name, info, err)
			}
		}
	}
}

func TestAnEmptyListMakesNoFolder(t *testing.T) {
	to := filepath.Join(t.TempDir(), "new")
	must(t, Receive(listOf(t, func(*Sender) error { return nil }), to))
	if _, err := os.Stat(to); err == nil {
		t.Error("the folder was made")
	}
}

func TestNoFileLandsOutsideTheFolder(t *testing.T) {
	for name, refused := range map[string]bool{"../out": true, "a/../../out": true, "link/out": false} {
		outer := t.TempDir()
		to := filepath.Join(outer, "in")
		must(t, os.Mkdir(to, 0o777))
		_ = os.Symlink(outer, filepath.Join(to, "link")) // Windows may refuse.
		err := Receive(listOf(t, func(s *Sender) error { return s.AddBytes([]byte("x"), name) }), to)
		if _, absent := os.Stat(filepath.Join(outer, "out")); (err != nil) != refused || absent == nil {
			t.Errorf("%s gave %v, and %v", name, err, absent)
		}
	}
}

func TestAFileThatIsCutWhileItIsReadGainsNoZeros(t *testing.T) {
	for _, left := range []int{0, 5, blockSize, blockSize + 5} {
		text, to := strings.Repeat("x", left), t.TempDir()
		must(t, Receive(listOf(t, func(s *Sender) error {
			return s.addBlocks(strings.NewReader(text), "log", &copied{verb: isFile, size: 3 * blockSize})
		}), to))
		holds(t, to, map[string]string{"log": text})
	}
}

func TestOnlyWhatChangedIsSent(t *testing.T) {
	files := map[string]string{"work/large": strings.Repeat("-", 50*blockSize)}
	from, to := folderOf(t, files), Target{Path: t.TempDir()}
	large, long := filepath.Join(from, "work/large"), time.Now().Add(-time.Hour)
	must(t, os.Chtimes(large, long, long))
	var changes bytes.Buffer
	connect := func() *Sender {
		s := NewSender(&changes)
		must(t, errors.Join(to.Describe(&changes, "work"), s.Learn(&changes)))
		return s
	}
	update := func(s *Sender) (sent int) {
		must(t, s.Sync(filepath.Join(from, "work"), "work"))
		_, err := s.End()
		sent = changes.Len()
		must(t, errors.Join(err, to.Update(&changes)))
		holds(t, to.Path, files)
		return sent
	}
	first := connect()
	update(first)
	for _, s := range []*Sender{first, connect()} {
		if sent := update(s); sent != editHead {
			t.Errorf("%d bytes were sent for no change", sent)
		}
	}
	files["work/large"] = strings.Repeat("-", 20*blockSize) + "x" + strings.Repeat("-", 30*blockSize-1)
	must(t, os.WriteFile(large, []byte(files["work/large"]), 0o666))
	if sent := update(first); sent < blockSize || sent > blockSize+100 {
		t.Errorf("%d bytes were sent for a change of one", sent)
	}
}

func TestADamagedListChangesNothing(t *testing.T) {
	old := map[string]string{"a": "old"}
	list := listOf(t, func(s *Sender) error {
		return errors.Join(s.AddBytes([]byte("new"), "a"), s.AddBytes([]byte("new"), "b"))
	}).Bytes()
	to := Target{Path: folderOf(t, old)}
	for at := range list {
		damaged := bytes.Clone(list)
		damaged[at] ^= 1
		if to.Update(bytes.NewReader(damaged)) == nil {
			t.Errorf("damage at byte %d was taken", at)
		}
		holds(t, to.Path, old)
	}
}
