package wire

import (
	"encoding/binary"
	"errors"
	"math"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"
)

// The frame claims the size and holds nothing, so the room for it is never touched.
func TestTheDecoderTakesASectionOver64GiB(t *testing.T) {
	size := uint64(65 << 30)
	if size > math.MaxInt {
		t.Skip("no slice is so large here")
	}
	room, err := unix.Mmap(-1, 0, int(size), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Skip("cannot reserve the addresses:", err)
	}
	defer unix.Munmap(room) //nolint:errcheck // It is mapped.
	magic, head, lastBlock := "\x28\xb5\x2f\xfd", "\xc0\x50", "\x01\x00\x00"
	frame := append(binary.LittleEndian.AppendUint64([]byte(magic+head), size), lastBlock...)
	if _, err := newDecoder().DecodeAll(frame, room[:0]); !errors.Is(err, zstd.ErrFrameSizeMismatch) {
		t.Errorf("it did not get to the end of the frame: %v", err)
	}
}
