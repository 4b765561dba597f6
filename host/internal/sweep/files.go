package sweep

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/waiting"
)

const (
	// The results are written anew this often, unless that would take over a twentieth of the time.
	rewriteEvery = 250 * time.Millisecond
	rewriteShare = 20
)

// What a sweep keeps beside its results has their name, and one of these after it.
const (
	journalSuffix = ".journal"
	pointsSuffix  = ".points"
	filesSuffix   = ".files"
)

var errJournal = errors.New("cannot write the journal")

// JournalOf returns the path of the journal that belongs to a file of results.
func JournalOf(out string) string { return out + journalSuffix }

// isOwnFile reports whether a name beside a file of results is that of something which its sweeps have written.
func isOwnFile(name, out string) bool {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(name, "."), filepath.Base(out))
	starts := func(suffix string) bool { return strings.HasPrefix(rest, suffix) }
	return ok && (rest == "" || slices.ContainsFunc([]string{journalSuffix, pointsSuffix, filesSuffix, ".old", ".draft-"}, starts))
}

func isJSONLines(out string) bool {
	return strings.EqualFold(filepath.Ext(out), ".jsonl") || strings.EqualFold(filepath.Ext(out), ".ndjson")
}

// checkOut says why results could not be written to a path.
func checkOut(out string) error {
	info, err := os.Stat(out)
	folder, _ := os.Stat(filepath.Dir(out))
	switch extension := strings.ToLower(filepath.Ext(out)); {
	case out == "" || out == "-" || err == nil && !info.Mode().IsRegular():
		return hint.Errorf("cannot write the results to %q: it is not a regular file", out).
			Suggest("name one, such as --out results.csv; it can be read while the sweep runs")
	case folder == nil || !folder.IsDir():
		return hint.Errorf("cannot write the results to %s: there is no folder %s", out, filepath.Dir(out)).Suggest("make it, or check the path")
	case strings.Contains(" .json .tsv .xls .xlsx .ods .parquet .gz .gw .gwc .gws .journal ", " "+extension+" "):
		return hint.Errorf("cannot write the results as %s", extension).Suggest("end the name in .csv, or in .jsonl for JSON Lines")
	}
	return nil
}

// setAside keeps a file that a new sweep's results would replace. If out is a symbolic link, that stays.
func setAside(out string, notice func(string)) error {
	if info, err := os.Stat(out); err != nil || info.Size() == 0 {
		return nil
	}
	target := out
	if _, err := os.Readlink(out); err == nil {
		target = disk.Target(out)
	}
	aside := disk.AsideName(target, os.Lstat)
	if err := os.Rename(target, aside); err != nil {
		return hint.Errorf("%s is in the way: %w", out, err).Suggest("move it, or give another --out")
	}
	notice(fmt.Sprintf("%s was there already, and is kept as %s", out, aside))
	return nil
}

func aboutJournal(out string, err error) error {
	if err == nil {
		return nil
	}
	return hint.Errorf("%w %s: %w", errJournal, JournalOf(out), err).
		Suggest("the points that it has are safe; make room, and run the same command to go on")
}

// keepFiles syncs the journal and writes the results, apart from the work so that no point waits for a disk.
func (s *Sweep) keepFiles(ctx context.Context) {
	written, synced, warned := int64(-1), int64(0), false
	for wait := rewriteEvery; waiting.Pause(ctx, wait); {
		began := time.Now()
		s.mu.Lock()
		finished := s.written
		s.mu.Unlock()
		if size := s.journal.log.Size(); size != synced {
			synced = size
			if err := s.journal.Sync(); err != nil {
				s.do(func() { s.check(err) })
			}
		}
		if finished == written {
			continue
		}
		if err := s.writeResults(); err == nil {
			written = finished
		} else if !warned {
			warned = true
			s.notices.Put(err.Error())
		}
		wait = max(rewriteEvery, rewriteShare*time.Since(began))
	}
}

// writeResults replaces the file, so that whoever reads it sees whole rows in order.
func (s *Sweep) writeResults() error {
	err := disk.Replace(s.plan.Out, 0o666, func(draft *os.File) error { return s.writeRows(bufio.NewWriterSize(draft, 1<<16)) })
	if err == nil {
		return nil
	}
	return hint.Errorf("%w", err).
		Suggest("the rows are safe in the journal; the same command writes them once there is room, and no other program holds the file")
}

func (s *Sweep) writeRows(out *bufio.Writer) error {
	columns := s.columns()
	spell, line := columns.AppendJSON, []byte(nil)
	if !isJSONLines(s.plan.Out) {
		spell = columns.AppendCSV
		_, _ = out.Write(columns.AppendHeader(nil)) // The next write, or Flush, fails too.
	}
	return cmp.Or(s.journal.Rows(math.MaxInt64, func(row Row) error {
		line = spell(line[:0], row)
		_, err := out.Write(line)
		return err
	}), out.Flush())
}

// columns has the sweep's params first, and then any that only earlier rows have.
func (s *Sweep) columns() *Sheet {
	names, fields, more := s.journal.columns()
	params := slices.Clone(s.plan.Params)
	for _, name := range names {
		if !slices.Contains(s.plan.Names(), name) {
			params = append(params, s.plan.param(name, true))
		}
	}
	more.seed, more.repeat = more.seed || s.plan.seeded(), more.repeat || s.plan.Repeat > 0
	return NewSheet(params, fields, more, s.journal.knownDefaults())
}
