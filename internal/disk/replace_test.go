package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func mustSucceed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// wantOnly checks that the file holds text, and that nothing is left beside it.
func wantOnly(t *testing.T, path, text string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != text {
		t.Errorf("the file holds %q, with error %v; want %q", got, err, text)
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestWriteFileReplacesAndLeavesNoDraft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job.gws")
	stale := filepath.Join(filepath.Dir(path), ".job.gws.draft-OLD")
	mustSucceed(t, os.WriteFile(stale, nil, 0o600), os.Chtimes(stale, time.Time{}, time.Unix(1, 0)), Prepare(path))
	for _, text := range []string{"the first", "next"} {
		mustSucceed(t, WriteFile(path, 0o600, []byte(text), []byte("!")))
		wantOnly(t, path, text+"!")
	}
}

func TestAPathThatCannotTakeAFileIsRefusedByName(t *testing.T) {
	folder := t.TempDir()
	for _, path := range []string{folder, filepath.Join(folder, "missing", "job.gws")} {
		for _, err := range []error{Prepare(path), WriteFile(path, 0o600)} {
			if err == nil || !strings.Contains(err.Error(), filepath.Base(path)+": ") {
				t.Errorf("%s gives %v", path, err)
			}
		}
	}
}

func TestAFailedWriteKeepsTheOldFile(t *testing.T) {
	path, full := filepath.Join(t.TempDir(), "results.csv"), errors.New("no room")
	mustSucceed(t, WriteFile(path, 0o600, []byte("old")))
	err := Replace(path, 0o600, func(draft *os.File) error {
		_, err := draft.WriteString("half of the n")
		return errors.Join(err, full)
	})
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	wantOnly(t, path, "old")
}

func TestLinksAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes, and links need a privilege")
	}
	path, link := filepath.Join(t.TempDir(), "shared"), filepath.Join(t.TempDir(), "link")
	wantMode := func(want fs.FileMode) {
		t.Helper()
		info, err := os.Stat(path)
		mustSucceed(t, err)
		if info.Mode() != want {
			t.Errorf("the mode is %v, want %v", info.Mode(), want)
		}
	}
	mustSucceed(t, os.WriteFile(path, nil, 0o700), os.Symlink(path, link), WriteFile(link, 0o600, []byte("through")))
	wantOnly(t, path, "through")
	wantMode(0o700)
	mustSucceed(t, os.Chmod(path, 0o644), WritePrivate(path, []byte("secret")))
	wantOnly(t, path, "secret")
	wantMode(0o600)
}
