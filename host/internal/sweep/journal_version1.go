package sweep

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-vm/godwit/host/internal/engine"
	"github.com/godwit-vm/godwit/host/internal/sweep/points"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

// This file rewrites a journal of version 1. That has only the number of each point, so
// the values are worked out again from the command line that its first record quotes.

// An oldStart is the first record of version 1.
type oldStart struct {
	Sweep *struct {
		ID     string `json:"id"` // See oldID.
		What   string `json:"what"`
		Points int64  `json:"points"`
	} `json:"sweep"`
}

// An oldSweep gives the points of an old journal what they lack.
type oldSweep struct {
	plan    *Plan
	repeats map[int64]int64 // Of the points that have the values of an earlier one.
	code    string
}

// migrateJournal closes the log. If it succeeds, the file is of the newest version.
func migrateJournal(log *disk.Log, plan *Plan, code Code) error {
	records, err := migratedRecords(log, plan, code)
	if err := errors.Join(err, log.Close()); err != nil {
		return err
	}
	return disk.WriteFile(log.Path(), 0o666, journalFormat.Line(), records)
}

func migratedRecords(log *disk.Log, plan *Plan, code Code) (text []byte, err error) {
	lines := log.Lines()
	at := int64(len(journalFormat.Line()))
	line, err := lines.At(at)
	start, sound := disk.ParseRecord[oldStart](line)
	switch {
	case err != nil || !bytes.HasSuffix(line, []byte("\n")): // Its writer died before it had begun.
		return nil, err
	case !sound || start.Sweep == nil:
		return nil, ErrNotJournal
	}
	old, err := findOldSweep(start, plan, code)
	if err != nil {
		return nil, err
	}
	records := []record{{Sweep: &Definition{What: plan.What, Code: code, Seed: rand.Int64N(1 << seedBits)}}}
	// Version 1 did not note the points that a kill had stopped.
	unnoted := map[int64]bool{}
	for _, number := range savedPoints(plan.Out + pointsSuffix) {
		unnoted[number] = true
	}
	for len(line) > 0 {
		at += int64(len(line))
		line, err = lines.At(at)
		if err != nil {
			return nil, err
		}
		r, sound := disk.ParseRecord[record](line)
		if !sound {
			continue
		} else if r.Begun != nil || r.Row != nil && !r.Row.Failed {
			delete(unnoted, r.point().Number)
		}
		records = append(records, r)
	}
	for number := range unnoted {
		records = append(records, record{Begun: &Begun{Point: Point{Number: number}}})
	}
	return disk.AppendRecords(nil, old.complete(records)...)
}

// complete leaves out the records of points that the sweep cannot have had.
func (o oldSweep) complete(records []record) []record {
	var last int64
	records = slices.DeleteFunc(records, func(r record) bool {
		return r.point() != nil && (r.point().Number < 0 || r.point().Number >= o.plan.Size())
	})
	for _, r := range records {
		if point := r.point(); point != nil {
			last = max(last, point.Number)
		}
	}
	walk := newWalk(o.plan)
	for number := range last + 1 {
		if repeat := walk.step().Repeat; repeat > 0 {
			o.repeats[number] = repeat
		}
	}
	for _, r := range records {
		point := r.point()
		if point == nil {
			continue
		}
		number := point.Number
		*point = o.plan.newPoint(o.plan.Points.At(number))
		point.Number, point.Repeat, point.Code = number, o.repeats[number], o.code
		if o.plan.Program != nil {
			point.Seed = o.plan.Job.Seed // Every run had the sweep's own.
		}
	}
	return records
}

func findOldSweep(start oldStart, plan *Plan, code Code) (oldSweep, error) {
	quoted := optionsOf(start.Sweep.What, plan.Options)
	moved := quoted
	moved.Table = plan.Table
	var unproven *Plan
	for _, options := range []Options{quoted, moved, plan.Options} {
		options.Repeat, options.SameSeed, options.Trials = 0, false, 0
		old, id := oldPlan(options, start.Sweep.Points)
		if id == start.Sweep.ID {
			return oldSweep{old, map[int64]int64{}, code.ID}, nil
		} else if old != nil && options.Table == "" && quoted.Table == "" && slices.Equal(options.Values, quoted.Values) {
			unproven = cmp.Or(unproven, old)
		}
	}
	switch {
	case unproven != nil && plan.Update:
		return oldSweep{unproven, map[int64]int64{}, shortDigest(start.Sweep.ID)}, nil
	case unproven != nil:
		return oldSweep{}, otherCode("the program or the command", start.Sweep.What)
	}
	return oldSweep{}, hint.Errorf("%w, or of another table: an earlier release wrote it for `godwit sweep %s`", ErrOtherCode, start.Sweep.What).
		Suggest("run that command once, with its files as they were, and the sweep can then be changed; or add --rerun to set those rows aside; or give another --out")
}

// optionsOf returns the present options with the points of a quoted command line.
func optionsOf(what string, o Options) Options {
	o.Table, o.Values, o.Sample, o.Job.Seed = "", nil, 0, nil
	words := splitWords(what)
	if end := slices.Index(words, "--"); end >= 0 {
		words = words[:end]
	} else if len(words) > 0 && !strings.HasPrefix(words[0], "--") && (o.Source != "" || !strings.Contains(words[0], "=")) {
		words = words[1:] // The source.
	}
	for len(words) > 0 {
		if !strings.HasPrefix(words[0], "--") || len(words) == 1 {
			o.Values, words = append(o.Values, words[0]), words[1:]
			continue
		}
		number, _ := strconv.ParseInt(words[1], 10, 64) // The sweep's id shows any mistake.
		switch words[0] {
		case "--table":
			o.Table = words[1]
		case "--sample":
			o.Sample = number
		case "--seed":
			o.Job.Seed = &number
		}
		words = words[2:]
	}
	return o
}

// splitWords undoes Options.describe.
func splitWords(text string) (words []string) {
	for text != "" {
		word, rest, _ := strings.Cut(text, " ")
		if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
			word, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
			rest = strings.TrimPrefix(text[len(quoted):], " ")
		}
		words, text = append(words, word), rest
	}
	return words
}

// oldPlan returns nil unless the options can have given that many points. Rows may have been added to their table since.
func oldPlan(o Options, size int64) (_ *Plan, id string) {
	spec, err := o.spec(context.Background())
	if err != nil {
		return nil, ""
	}
	set, err := points.New(spec)
	if err == nil && spec.Table != nil && o.Sample == 0 {
		spec.Table = spec.Table.Head(max(1, size/(set.Size()/spec.Table.Rows())))
		set, err = points.New(spec)
	}
	if err != nil || set.Size() != size {
		return nil, ""
	}
	spec.AsText = nil
	plain, err := points.New(spec)
	if err != nil {
		return nil, ""
	}
	return planOf(o, set), oldID(o, plain)
}

func oldID(o Options, set *points.Set) string {
	identity := fmt.Sprintf("%x %q %q", set.Digest(), o.Command, o.Collect)
	if o.Job.Seed != nil {
		identity += fmt.Sprint(" seed ", *o.Job.Seed)
	}
	if o.Program != nil {
		identity += fmt.Sprintf(" source %x", (*engine.Program)(o.Program).File().Source)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(identity)))
}
