package sweep

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/godwit-vm/godwit/internal/copier"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file keeps the rows of one program or command from mixing with those of another unseen.

const codeDigits = 12

// The parts of a Code that are no files.
const (
	programPart = "the program"
	commandPart = "the command"
)

// ErrOtherCode says that a journal has work which other code has done.
var ErrOtherCode = errors.New("it has the work of other code")

func newCode(parts map[string]string) Code {
	return Code{ID: shortDigest(fmt.Sprintf("%q", parts)), Parts: parts} // A map is printed in the order of its keys.
}

func shortDigest(text string) string { return fmt.Sprintf("%x", digestOf(text))[:codeDigits] }

// digestFiles returns that of a file, or of the names and contents of a folder's files.
func digestFiles(path string) (string, error) {
	digest := sha256.New()
	err := copier.Walk(path, ".", nil, func(file, name string, info fs.FileInfo) error {
		if info.IsDir() {
			return nil
		}
		contents, err := os.Open(file)
		if err != nil {
			return err
		}
		head := strings.NewReader(fmt.Sprintf("%q %d\n", name, info.Size()))
		_, err = io.Copy(digest, io.MultiReader(head, contents))
		return errors.Join(err, contents.Close())
	})
	return fmt.Sprintf("%x", digest.Sum(nil))[:codeDigits], err
}

// changeSince names what differs.
func (c Code) changeSince(old Code) string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.Parts)), maps.Keys(old.Parts))
	names = slices.DeleteFunc(names, func(name string) bool { return c.Parts[name] == old.Parts[name] })
	slices.Sort(names)
	for _, whole := range []string{programPart, commandPart} {
		if slices.Contains(names, whole) && c.Parts[whole] != "" {
			return whole
		}
	}
	return fmt.Sprintf("%.200s", strings.Join(slices.Compact(names), " or "))
}

func otherCode(changed, what string) error {
	return hint.Errorf("%w: %s has changed since `godwit sweep %s`", ErrOtherCode, changed, what).
		Suggest("add --rerun to set those rows aside and run every point again; add --update to keep them, marked in a column `code`, " +
			"and have paused points go on with the new code; or give another --out")
}

// mayAdopt says why the journal cannot take rows of some code. If every point has failed, an edit is the mending that they wait for.
func (j *Journal) mayAdopt(code Code, update bool) error {
	if hasWork := j.counts[succeeded] > 0 || len(j.begun) > 0; hasWork && !update && code.ID != j.sweep.Code.ID {
		return otherCode(code.changeSince(j.sweep.Code), j.sweep.What)
	}
	return nil
}

// adopt notes which sweep writes the journal from now on.
func (j *Journal) adopt(sweep Definition) error {
	if sweep.Code.ID == j.sweep.Code.ID && sweep.What == j.sweep.What {
		return nil
	}
	sweep.Seed = j.sweep.Seed
	return j.add(record{Sweep: &sweep})
}

// setSweepAside renames all that a sweep has written. The journal goes last, so after a kill this is done again.
func setSweepAside(out string, notice func(string)) error {
	aside := disk.AsideName(out, func(name string) (fs.FileInfo, error) {
		if info, err := os.Lstat(JournalOf(name)); err == nil {
			return info, nil
		}
		return os.Lstat(name)
	})
	for _, suffix := range []string{filesSuffix, pointsSuffix, journalSuffix} {
		if err := os.Rename(out+suffix, aside+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return hint.Errorf("cannot set the earlier sweep aside: %w", err).Suggest("move it, or give another --out")
		}
	}
	notice(fmt.Sprintf("the code has changed, so every point is run again; the earlier journal is kept as %s", JournalOf(aside)))
	return nil
}

func openJournal(plan *Plan, code Code) (*Journal, error) {
	path := JournalOf(plan.Out)
	j, err := OpenJournal(path, plan, code)
	if errors.Is(err, ErrOtherCode) && plan.Rerun {
		if err := setSweepAside(plan.Out, plan.Notice); err != nil {
			return nil, err
		}
		j, err = OpenJournal(path, plan, code)
	}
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
