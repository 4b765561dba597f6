package source

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// EncodeLike returns text, which is like a File's, with the encoding, the byte
// order mark and the line ends of original. The first line end decides.
func EncodeLike(original []byte, text string) []byte {
	var order binary.AppendByteOrder
	old := string(original)
	switch {
	case bytes.HasPrefix(original, []byte("\xff\xfe")):
		order, old = binary.LittleEndian, fromUTF16(original, binary.LittleEndian)
	case bytes.HasPrefix(original, []byte("\xfe\xff")):
		order, old = binary.BigEndian, fromUTF16(original, binary.BigEndian)
	}
	if line, _, ends := strings.Cut(old, "\n"); ends && strings.HasSuffix(line, "\r") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(old, "\ufeff") {
		text = "\ufeff" + text
	}
	if order == nil {
		return []byte(text)
	}
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}
