package membership

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestACacheReadsOnlyWhatMayHaveChanged(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "not yet made")
	synctest.Test(t, func(t *testing.T) {
		reads := 0
		cache := Cache[int]{Folders: []string{folder}, Read: func() int { reads++; return reads }}
		expect := func(why string, want int) {
			t.Helper()
			if got := cache.Get(); got != want {
				t.Fatalf("%s, it gave read %d, not %d", why, got, want)
			}
		}
		expect("at first", 1)
		time.Sleep(stampGrain)
		expect("while a change could hide behind the same stamp", 2)
		expect("with no change", 2)
		time.Sleep(cacheLife + time.Second)
		expect("after long", 3)
		if err := os.Mkdir(folder, 0o700); err != nil {
			t.Fatal(err)
		}
		expect("after a change", 4)
	})
}
