package lang

import (
	"github.com/godwit-vm/godwit/lang/internal/check"
	"github.com/godwit-vm/godwit/lang/source"
)

// Session checks the entries of an interactive session, one after another.
type Session = check.Session

// NewSession returns a session with no entries.
func NewSession(opts Options) (*Session, error) {
	if opts.ReadFile == nil {
		opts.ReadFile = source.ReadFile
	}
	return check.NewSession(opts.ReadFile, opts.Library)
}
