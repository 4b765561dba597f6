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

var errJournal = errors.New("cannot write the journal")

// JournalOf returns the path of the journal that belongs to a file of results.
func JournalOf(out string) string { return out + ".journal" }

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

func openJournal(plan *Plan) (*Journal, error) {
	path := JournalOf(plan.Out)
	j, err := OpenJournal(path, plan.Sweep)
	if err != nil {
		problem := hint.Errorf("%s: %w", path, err)
		problem.Hint = cmp.Or(problem.Hint, "check that its folder can be written, and has room")
		return nil, problem
	}
	if j.Fresh {
		if err := setAside(plan.Out, plan.Notice); err != nil {
			return nil, errors.Join(err, j.Close(), os.Remove(path))
		}
	}
	return j, nil
}

// setAside keeps a file that a new sweep's results would replace.
func setAside(out string, notice func(string)) error {
	if info, err := os.Stat(out); err != nil || info.Size() == 0 {
		return nil
	}
	aside := disk.AsideName(out, os.Lstat)
	if err := os.Rename(out, aside); err != nil {
		return hint.Errorf("%s is in the way: %w", out, err).Suggest("move it, or give another --out")
	}
	notice(fmt.Sprintf("%s was there already, and is kept as %s", out, aside))
	return nil
}

func (s *Sweep) aboutJournal(err error) error {
	if err == nil {
		return nil
	}
	return hint.Errorf("%w %s: %w", errJournal, JournalOf(s.plan.Out), err).
		Suggest("the points that it has are safe; make room, and run the same command to go on")
}

// keepFiles syncs the journal and writes the results, apart from the work so that no point waits for a disk.
func (s *Sweep) keepFiles(ctx context.Context) {
	written, promised, warned := int64(-1), 0.0, false
	for wait := rewriteEvery; waiting.Pause(ctx, wait); {
		began := time.Now()
		s.mu.Lock()
		finished, spent := s.finished, s.promised
		s.mu.Unlock()
		if finished == written && spent == promised {
			continue
		}
		if err := s.journal.Sync(); err != nil {
			s.do(func() { s.check(err) })
		}
		promised = spent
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
		line = spell(line[:0], s.plan.Points.At(row.Point), row)
		_, err := out.Write(line)
		return err
	}), out.Flush())
}

func (s *Sweep) columns() *Sheet { return NewSheet(s.plan.Params, s.journal.Fields()) }
