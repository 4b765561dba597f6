package rpc

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/godwit-vm/godwit/host/internal/membership"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/link"
)

// LastJob stands for the newest job.
const LastJob = "last"

// Names returns those of the entries.
func Names(entries []membership.Entry) []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name
	}
	return names
}

func fitsName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_.", r)
}

// CheckName says why a job or a host cannot have a name.
func CheckName(kind membership.Kind, name string) error {
	reserved := kind == membership.Job && name == LastJob || kind == membership.Host && (name == Home || name == AnyHost)
	switch {
	case reserved:
		return hint.Errorf("a %s cannot be named %q, which has a meaning of its own", kind, name).Suggest("choose another name")
	case name == "" || len(name) > 100 || name[0] == '-' || strings.ContainsFunc(name, func(r rune) bool { return !fitsName(r) }):
		return hint.Errorf("%q cannot name a %s", name, kind).Suggest("use up to 100 letters, digits, '.', '_' and '-', and do not begin with '-'")
	}
	return nil
}

// CheckNames does the same for a kind of name that nothing reserves, such as labels.
func CheckNames(kind string, names []string) error {
	for _, name := range names {
		if name == "" || len(name) > 100 || strings.Trim(name, ".") == "" || strings.ContainsFunc(name, func(r rune) bool { return !fitsName(r) }) {
			return hint.Errorf("%q cannot name a %s", name, kind).Suggest("use up to 100 letters, digits, '.', '_' and '-'")
		}
	}
	return nil
}

// JobID makes the id of a job that was given no name.
func JobID(stem, unique string) string {
	stem = strings.Map(func(r rune) rune {
		if fitsName(r) {
			return r
		}
		return '_'
	}, stem)
	return cmp.Or(strings.TrimLeft(stem, "-"), "job") + "-" + unique[:4]
}

// TaskID spells a task as users do. That of the main task is the id of the job.
func TaskID(job, task string) string { return strings.TrimSuffix(job+"/"+task, "/") }

// JobOf returns the id of a task's job.
func JobOf(task TaskStatus) string {
	job, _, _ := strings.Cut(task.ID, "/")
	return job
}

// ShortKey gives as much of a key as users are shown.
func ShortKey(key link.Member) string { return key.String()[:12] }
