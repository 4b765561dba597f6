// Package hint has the error that says what to try.
//
//	return hint.Errorf("cannot listen on %q: %w", address, err).Suggest("choose another port")
//
// Its text ends with the hint, on a line of its own, so whoever only prints an
// error needs nothing from here. [Of] gives the two parts to whoever sends,
// stores or rearranges them.
package hint

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An Error says what went wrong, and what to try. As JSON it keeps both, and loses its cause.
type Error struct {
	Text string `json:"text"`
	// Hint may be empty.
	Hint string `json:"hint,omitempty"`

	cause error
}

func (e *Error) Error() string { return Join(e.Text, e.Hint) }
func (e *Error) Unwrap() error { return e.cause }

// Join makes the text that a person reads, of an error or a notice.
func Join(text, hint string) string {
	if hint == "" {
		return text
	}
	return text + "\nhint: " + hint
}

// Errorf is like [fmt.Errorf], but takes over the hint of the first argument
// that has one. So a cause can stand in the middle of a sentence.
func Errorf(format string, args ...any) *Error {
	if false {
		_ = fmt.Errorf(format, args...) // This has go vet check the calls.
	}
	var e Error
	operands := slices.Clone(args)
	for i, arg := range args {
		if cause, ok := arg.(error); ok && e.Hint == "" {
			if parts := Of(cause); parts.Hint != "" {
				e.Hint = parts.Hint
				operands[i] = &Error{Text: parts.Text, cause: cause}
			}
		}
	}
	e.cause = fmt.Errorf(format, operands...)
	e.Text = e.cause.Error()
	return &e
}

// Suggest returns e with a hint. One that it had is still shown, before the new one.
func (e *Error) Suggest(format string, args ...any) error {
	return &Error{Text: e.Error(), Hint: fmt.Sprintf(format, args...), cause: e}
}

// Of returns any error as an Error with the same text, and nil for nil.
func Of(err error) *Error {
	if err == nil {
		return nil
	}
	whole := &Error{Text: err.Error(), cause: err}
	inner, ok := errors.AsType[*Error](err)
	if !ok {
		return whole
	}
	// Another kind of wrapper, such as fmt's, has put its context before the inner
	// error's text. If it has done anything else, its text is all there is.
	if context, ok := strings.CutSuffix(whole.Text, inner.Error()); ok {
		whole.Text, whole.Hint = context+inner.Text, inner.Hint
	}
	return whole
}
