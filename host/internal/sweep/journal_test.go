package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

var sweep = Definition{ID: "frozen", What: "sim.gw n=1..=5", Points: 5}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func frozen(t *testing.T) []byte {
	text, err := os.ReadFile("testdata/version1.journal")
	must(t, err)
	return text
}

func file(t *testing.T, text []byte) string {
	path := filepath.Join(t.TempDir(), "j")
	must(t, os.WriteFile(path, text, 0o600))
	return path
}

func rows(t *testing.T, j *Journal, most int64) (all []Row) {
	must(t, j.Rows(most, func(row Row) error { all = append(all, row); return nil }))
	return all
}

func TestVersion1Opens(t *testing.T) {
	j, err := OpenJournal(file(t, frozen(t)), sweep)
	must(t, err)
	defer func() { must(t, j.Close()) }()
	want := []Row{
		{Point: 0, Result: []Field{{"mean", json.RawMessage("0.5")}, {"note", json.RawMessage(`"é\n"`)}}, Host: "north", Use: Use{2, 4}},
		{Point: 1, Failed: true, Host: "south", Use: Use{1, 3}, Error: "boom"},
		{Point: 2, Result: []Field{{"", json.RawMessage("[1,2]")}}, Host: "home", Use: Use{0.25, 0}},
	}
	ok, failed, spent := j.Totals()
	_, begun := j.Standing(3)
	if got := rows(t, j, math.MaxInt64); !reflect.DeepEqual(got, want) || ok != 2 || failed != 1 || spent != 12.5 || begun != (Use{1.5, 3}) || j.Damaged > 0 || j.Fresh {
		t.Errorf("%+v; %d ok, %d failed, %v spent, %v begun", got, ok, failed, spent, begun)
	}
	if fields := j.Fields(); !slices.Equal(fields, []string{"mean", "note", ""}) {
		t.Errorf("%q", fields)
	}
}

func TestAnEndTornAnywhereKeepsTheWholeLines(t *testing.T) {
	text := frozen(t)
	for size := 0; size < len(text); size += 7 {
		path := file(t, text[:size])
		j, err := OpenJournal(path, sweep)
		must(t, err)
		must(t, errors.Join(j.Finish(Row{Point: 4}), j.log.Close(), j.lock.Close()))
		after, _ := os.ReadFile(path)
		j, err = OpenJournal(path, sweep)
		must(t, err)
		if done, _ := j.Standing(4); !done || j.Damaged > 0 || !bytes.HasPrefix(after, text[:bytes.LastIndexByte(text[:size], '\n')+1]) {
			t.Fatalf("cut at %d, it became\n%s", size, after)
		}
		must(t, errors.Join(j.log.Close(), j.lock.Close()))
	}
}

func TestADamagedLineCostsOnlyItsPoint(t *testing.T) {
	j, err := OpenJournal(file(t, bytes.Replace(frozen(t), []byte("0.5"), []byte("0.6"), 1)), sweep)
	must(t, err)
	if got := rows(t, j, 10); len(got) != 2 || got[0].Point != 1 || j.Damaged != 1 {
		t.Errorf("%+v, with %d damaged", got, j.Damaged)
	}
	must(t, j.Close())
}

func TestRefusalsHarmNothing(t *testing.T) {
	torn := append(frozen(t), "1234"...)
	for _, c := range []struct {
		text []byte
		id   string
		want error
	}{
		{torn, "other", ErrOtherSweep},
		{bytes.Replace(torn, []byte("journal 1"), []byte("journal 2"), 1), sweep.ID, ErrTooNew},
		{bytes.Replace(torn, []byte("sim.gw"), []byte("sam.gw"), 1), sweep.ID, ErrNotJournal},
		{[]byte("Dear diary"), sweep.ID, ErrNotJournal},
	} {
		path := file(t, c.text)
		_, err := OpenJournal(path, Definition{ID: c.id, Points: 5})
		if after, _ := os.ReadFile(path); !errors.Is(err, c.want) || !bytes.Equal(after, c.text) {
			t.Errorf("got %v, not %v, and left\n%s", err, c.want, after)
		}
	}
}

func TestOnlyOneHasIt(t *testing.T) {
	path := file(t, nil)
	j, err := OpenJournal(path, sweep)
	must(t, err)
	if _, err := OpenJournal(path, sweep); !errors.Is(err, ErrBusy) {
		t.Error(err)
	}
	must(t, j.Close())
}

func TestRowsComeInOrderAndCanBeThinned(t *testing.T) {
	const n = 9000
	j, err := OpenJournal(file(t, nil), Definition{Points: n})
	must(t, err)
	for i := range int64(n) {
		row := Row{Point: i ^ 5}
		if i == 100 {
			row.Error = string(bytes.Repeat([]byte("x"), 320<<10))
		}
		must(t, j.Finish(row))
	}
	for i, row := range rows(t, j, n) {
		if row.Point != int64(i) {
			t.Fatalf("row %d is point %d", i, row.Point)
		}
	}
	some, remainders := rows(t, j, 100), map[int64]bool{}
	for _, row := range some {
		remainders[row.Point%3] = true
	}
	if len(some) != 100 || some[99].Point < n*9/10 || len(remainders) < 3 {
		t.Errorf("%+v", some)
	}
	must(t, j.Close())
}
