package charset

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEveryEncodingGivesTheSameTextAndBack(t *testing.T) {
	const text = "é😀\n"
	for _, saved := range []string{text, "\xef\xbb\xbf" + text, "\xff\xfe\xe9\x00\x3d\xd8\x00\xde\n\x00", "\xfe\xff\x00\xe9\xd8\x3d\xde\x00\x00\n"} {
		if got := Decode([]byte(saved)); string(got) != text {
			t.Errorf("%q decodes to %q", saved, got)
		}
		got, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(saved))))
		if err != nil || string(got) != text {
			t.Errorf("%q streams as %q (%v)", saved, got, err)
		}
		if got := EncodeLike([]byte(saved), text); string(got) != saved {
			t.Errorf("%q comes back as %q", saved, got)
		}
	}
}

func TestAShortLineIsNotHeldBack(t *testing.T) {
	typed := io.MultiReader(strings.NewReader("y\n"), iotest.ErrReader(io.ErrNoProgress))
	line := make([]byte, 8)
	n, err := NewReader(typed).Read(line)
	if err != nil || string(line[:n]) != "y\n" {
		t.Errorf("read %q (%v)", line[:n], err)
	}
}
