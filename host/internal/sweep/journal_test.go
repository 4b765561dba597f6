package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

var frozenCode = Code{ID: "frozen"}

// open opens a journal for the sweep that the frozen ones are of.
func open(t *testing.T, path string, code Code, update bool) (*Journal, error) {
	plan, err := NewPlan(t.Context(), Options{Values: []string{"n=1..=5"}, Command: []string{"echo", "{n}"}, Out: path + ".csv", Update: update})
	must(t, err)
	return OpenJournal(path, plan, code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func frozen(t *testing.T) []byte {
	text, err := os.ReadFile("testdata/version2.journal")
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

func TestEachVersionOpens(t *testing.T) {
	old, err := os.ReadFile("testdata/version1.journal")
	must(t, err)
	for code, text := range map[string][]byte{shortDigest("frozen"): old, frozenCode.ID: frozen(t)} {
		j, err := open(t, file(t, text), frozenCode, true)
		must(t, err)
		point := func(number int64) Point {
			return Point{Number: number, Names: []string{"n"}, Values: []string{fmt.Sprint(number + 1)}, Code: code}
		}
		want := []Row{
			{Point: point(0), Result: []Field{{"mean", json.RawMessage("0.5")}, {"note", json.RawMessage(`"é\n"`)}}, Host: "north", Use: Use{2, 4}},
			{Point: point(1), Failed: true, Host: "south", Use: Use{1, 3}, Error: "boom"},
			{Point: point(2), Result: []Field{{"", json.RawMessage("[1,2]")}}, Host: "home", Use: Use{0.25, 0}},
		}
		count, spent := j.Totals()
		_, begun := j.standingOf(3)
		if got := rows(t, j, math.MaxInt64); !reflect.DeepEqual(got, want) || count != 3 || spent != 12.5 || begun.Use != (Use{1.5, 3}) || j.Damaged > 0 || j.Fresh {
			t.Errorf("%+v; %d rows, %v spent, %v begun", got, count, spent, begun)
		}
		if _, fields, _ := j.columns(); !slices.Equal(fields, []string{"mean", "note", ""}) || j.NewNumber() != 4 {
			t.Errorf("%q", fields)
		}
		must(t, j.Close())
	}
}

// Users write down a sweep's seed, and expect the same rows from it in every release.
func TestSeedsNeverChange(t *testing.T) {
	plan := &Plan{Options: Options{Command: []string{"{run_seed}"}}}
	var seeds []int64
	for _, point := range []Point{
		{Names: []string{"a", "b"}, Values: []string{"1", "x"}},
		{Names: []string{"b", "a"}, Values: []string{"x", "1"}},
		{Names: []string{"a", "b"}, Values: []string{"1", "x"}, Repeat: 1},
	} {
		seeds = append(seeds, *plan.seedOf(point, 7))
	}
	if !slices.Equal(seeds, []int64{26996037994599, 26996037994599, 139422098609037}) {
		t.Error(seeds)
	}
}

func TestAnEndTornAnywhereKeepsTheWholeLines(t *testing.T) {
	text := frozen(t)
	for size := 0; size < len(text); size += 7 {
		path := file(t, text[:size])
		j, err := open(t, path, frozenCode, false)
		must(t, err)
		must(t, errors.Join(j.Finish(Row{Point: Point{Number: 4}}), j.log.Close(), j.lock.Close()))
		after, _ := os.ReadFile(path)
		j, err = open(t, path, frozenCode, false)
		must(t, err)
		if got, _ := j.standingOf(4); got != succeeded || j.Damaged > 0 || !bytes.HasPrefix(after, text[:bytes.LastIndexByte(text[:size], '\n')+1]) {
			t.Fatalf("cut at %d, it became\n%s", size, after)
		}
		must(t, errors.Join(j.log.Close(), j.lock.Close()))
	}
}

func TestADamagedLineCostsOnlyItsPoint(t *testing.T) {
	j, err := open(t, file(t, bytes.Replace(frozen(t), []byte("0.5"), []byte("0.6"), 1)), frozenCode, false)
	must(t, err)
	if got := rows(t, j, 10); len(got) != 2 || got[0].Number != 1 || j.Damaged != 1 {
		t.Errorf("%+v, with %d damaged", got, j.Damaged)
	}
	must(t, j.Close())
}

func TestRefusalsHarmNothing(t *testing.T) {
	torn := append(frozen(t), "1234"...)
	old, err := os.ReadFile("testdata/version1.journal")
	must(t, err)
	for _, c := range []struct {
		text []byte
		code Code
		want error
	}{
		{torn, Code{ID: "other"}, ErrOtherCode},
		{old, frozenCode, ErrOtherCode},
		{bytes.Replace(torn, []byte("journal 2"), []byte("journal 3"), 1), frozenCode, ErrTooNew},
		{bytes.Replace(torn, []byte("echo"), []byte("ecco"), 1), frozenCode, ErrNotJournal},
		{[]byte("Dear diary"), frozenCode, ErrNotJournal},
	} {
		path := file(t, c.text)
		_, err := open(t, path, c.code, false)
		if after, _ := os.ReadFile(path); !errors.Is(err, c.want) || !bytes.Equal(after, c.text) {
			t.Errorf("got %v, not %v, and left\n%s", err, c.want, after)
		}
	}
}

func TestOnlyOneHasIt(t *testing.T) {
	path := file(t, nil)
	j, err := open(t, path, frozenCode, false)
	must(t, err)
	if _, err := open(t, path, frozenCode, false); !errors.Is(err, ErrBusy) {
		t.Error(err)
	}
	must(t, j.Close())
}

func TestRowsComeInOrderAndCanBeThinned(t *testing.T) {
	const n = 9000
	j, err := open(t, file(t, nil), frozenCode, false)
	must(t, err)
	for i := range int64(n) {
		row := Row{Point: Point{Number: i ^ 5}, Failed: i%1000 == 7}
		if i == 100 {
			row.Error = string(bytes.Repeat([]byte("x"), 320<<10))
		}
		must(t, j.Finish(row))
	}
	for i, row := range rows(t, j, n) {
		if row.Number != int64(i) {
			t.Fatalf("row %d is point %d", i, row.Number)
		}
	}
	some, remainders := rows(t, j, 100), map[int64]bool{}
	for _, row := range some {
		remainders[row.Number%3] = true
	}
	if len(some) != 100+n/1000 || some[len(some)-1].Number < n*9/10 || len(remainders) < 3 {
		t.Errorf("%+v", some)
	}
	must(t, j.Close())
}
