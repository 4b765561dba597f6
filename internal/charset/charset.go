// Package charset turns the bytes of a user's file into UTF-8. It is the only
// place that knows of byte order marks.
package charset

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const mark = "\ufeff"

// MaxMarkSize is the most bytes that a byte order mark takes.
const MaxMarkSize = len(mark)

// An Encoding is one that a byte order mark can announce.
type Encoding int

// Text with no mark is UTF8.
const (
	UTF8 Encoding = iota
	UTF16LE
	UTF16BE
)

// They keep the mark as a character.
var encodings = [...]encoding.Encoding{
	UTF8:    encoding.Nop,
	UTF16LE: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	UTF16BE: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

// Of returns the encoding of the file that starts with head.
func Of(head []byte) Encoding {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return UTF16LE
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return UTF16BE
	}
	return UTF8
}

// Reader gives r as UTF-8, mark and all: the offsets that saved tasks hold count the mark.
func (e Encoding) Reader(r io.Reader) io.Reader { return encodings[e].NewDecoder().Reader(r) }

// MarkSize returns the size of the mark with which UTF-8 text starts, or 0.
func MarkSize(text string) int {
	if strings.HasPrefix(text, mark) {
		return len(mark)
	}
	return 0
}

// TrimMark returns UTF-8 text without the mark at its start.
func TrimMark(text string) string { return text[MarkSize(text):] }

// Decode returns a file's text without its mark. Malformed UTF-16 becomes U+FFFD.
// Malformed UTF-8 is left for the caller to point at.
func Decode(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // Neither decoder can fail.
	return text
}

// NewReader is Decode for a stream. It waits for the first byte.
func NewReader(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	first, err := buffered.Peek(1)
	// The decoder waits for three bytes, and someone who types "y" and Enter sends two.
	if err == nil && first[0] < utf8.RuneSelf {
		return buffered
	}
	if err != nil {
		return failed{err}
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
}

// failed repeats an error that Peek has taken. A terminal reports its end only once.
type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

// EncodeLike returns text with the encoding and the mark of the file that starts with head.
func EncodeLike(head []byte, text string) []byte {
	e := Of(head)
	if e != UTF8 || bytes.HasPrefix(head, []byte(mark)) {
		text = mark + text
	}
	data, _ := encodings[e].NewEncoder().Bytes([]byte(text)) // These have a form for every character.
	return data
}

// OrWindows1252 returns text if it is UTF-8, and else reads it as Windows-1252.
func OrWindows1252(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	decoded, _ := charmap.Windows1252.NewDecoder().String(text) // Every byte has a meaning.
	return decoded
}
