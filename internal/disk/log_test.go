package disk

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLinesAreFoundInAnyOrderAndOfAnyLength(t *testing.T) {
	log, err := OpenLog(filepath.Join(t.TempDir(), "log"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close() //nolint:errcheck // It is thrown away.
	reader, records := log.Lines(), map[int64]string{}
	check := func(offset int64) {
		line, err := reader.At(offset)
		if got, sound := ParseRecord[string](line); err != nil || !sound || got != records[offset] {
			t.Fatalf("at %d it gave %d bytes, and %v", offset, len(line), err)
		}
	}
	for _, size := range []int{0, 1, windowSize - 40, 7, windowBehind, 5 * windowSize, 3} {
		offset := log.Size()
		records[offset] = strings.Repeat("x", size) + "<\n>"
		line, err := AppendRecords(nil, records[offset])
		if err := errors.Join(err, log.Append(line)); err != nil {
			t.Fatal(err)
		}
		check(offset)
	}
	for offset := range records {
		check(offset)
	}
	end := log.Size()
	if err := log.Append([]byte("torn")); err != nil {
		t.Fatal(err)
	}
	for offset, want := range map[int64]string{end: "torn", log.Size(): ""} {
		if line, err := reader.At(offset); string(line) != want || err != nil {
			t.Errorf("got %q and %v, not %q", line, err, want)
		}
	}
}

func TestNoTornOrDamagedLineGivesAnotherRecord(t *testing.T) {
	line, _ := AppendRecords(nil, 12345)
	for at := range line {
		damaged := bytes.Clone(line)
		damaged[at] ^= 1
		if got, sound := ParseRecord[int](damaged); sound && got != 12345 {
			t.Errorf("%q gave %d", damaged, got)
		}
		if got, sound := ParseRecord[int](line[:at]); sound {
			t.Errorf("%q gave %d", line[:at], got)
		}
	}
}

func TestARecordIsReadUnlessItIsDamagedOrTooNew(t *testing.T) {
	path, format := filepath.Join(t.TempDir(), "note"), Format{Name: "test note", Version: 1}
	if _, found, err := ReadRecord[[]string](path, format); found || err != nil {
		t.Errorf("an absent one gives %t, %v", found, err)
	}
	if err := WriteRecord(path, format, []string{"a"}); err != nil {
		t.Fatal(err)
	}
	if got, found, err := ReadRecord[[]string](path, format); !found || err != nil || !slices.Equal(got, []string{"a"}) {
		t.Errorf("got %q, %t, %v", got, found, err)
	}
	sound, _ := os.ReadFile(path)
	for text, refused := range map[string]bool{
		string(sound[:len(sound)-3]):                    false,
		strings.Replace(string(sound), `"a"`, `"b"`, 1): false,
		"godwit test note 2\nanother shape":             true,
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, found, err := ReadRecord[[]string](path, format)
		if _, tooNew := errors.AsType[*TooNewError](err); found || tooNew != refused {
			t.Errorf("%q gives %t, %v", text, found, err)
		}
	}
}
