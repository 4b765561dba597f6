package source

import (
	"bytes"
	"strings"

	"github.com/godwit-vm/godwit/internal/charset"
)

// EncodeLike returns text, which is like a File's, with the encoding, the byte
// order mark and the line ends of original. The first line end decides.
func EncodeLike(original []byte, text string) []byte {
	line, _, ends := bytes.Cut(charset.Decode(original), []byte("\n"))
	if ends && bytes.HasSuffix(line, []byte("\r")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return charset.EncodeLike(original, text)
}
