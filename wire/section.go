package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A section begins with two sizes and three checksums.
const (
	rawSizeAt     = 0
	storedSizeAt  = 8
	rawSumAt      = 16
	storedSumAt   = 20
	headSumAt     = 24
	sectionHeader = 28

	maxWindow = 8 << 20
	// zstd's densest block spends 4 bytes on 128 KiB.
	maxRatio = 32 << 10
	// Below this size, entropy coding costs more time than its bytes are worth.
	smallSection = 4 << 10
)

// A coder is costly to make, and does one section at a time. With pools, a
// small save does not wait for a large one.
var (
	largeEncoders = sync.Pool{New: func() any { return newEncoder() }}
	smallEncoders = sync.Pool{New: func() any { return newEncoder(zstd.WithNoEntropyCompression(true)) }}
	decoders      = sync.Pool{New: func() any { return newDecoder() }}
)

// newDecoder returns one whose only limit is the room that it is given. Its
// default of 64 GiB would refuse a larger state that was saved without complaint.
func newDecoder() *zstd.Decoder {
	return must(zstd.NewReader(nil, zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderMaxMemory(math.MaxInt64),
		zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(1)))
}

func newEncoder(more ...zstd.EOption) *zstd.Encoder {
	return must(zstd.NewWriter(nil, append(more,
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), zstd.WithSingleSegment(false),
		zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(1))...))
}

// must is for what fails only if this package is misused.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pack returns raw as a section.
func pack(raw []byte) []byte { return packInto(nil, raw) }

// packInto is pack in the room that an empty buffer has, if that will do.
func packInto(buffer, raw []byte) []byte {
	encoders := &largeEncoders
	if len(raw) < smallSection {
		encoders = &smallEncoders
	}
	encoder := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(encoder)
	// Room for the worst case saves copying, and pages left untouched cost nothing.
	if most := sectionHeader + encoder.MaxEncodedSize(len(raw)); cap(buffer) < most {
		buffer = make([]byte, 0, most)
	}
	section := encoder.EncodeAll(raw, buffer[:sectionHeader])
	stored := section[sectionHeader:]
	binary.LittleEndian.PutUint64(section[rawSizeAt:], uint64(len(raw)))
	binary.LittleEndian.PutUint64(section[storedSizeAt:], uint64(len(stored)))
	binary.LittleEndian.PutUint32(section[rawSumAt:], crc32.ChecksumIEEE(raw))
	binary.LittleEndian.PutUint32(section[storedSumAt:], crc32.ChecksumIEEE(stored))
	binary.LittleEndian.PutUint32(section[headSumAt:], crc32.ChecksumIEEE(section[:headSumAt]))
	return section
}

// cutSection splits off the section at the start of data. Its sizes have their
// own checksum, so that a damaged size is not taken for a short file.
func cutSection(data []byte, what string) (section, rest []byte, err error) {
	if len(data) < sectionHeader {
		return nil, nil, fmt.Errorf("%w: it ends before its %s", ErrCutShort, what)
	}
	if !matches(data[:headSumAt], data[headSumAt:]) {
		return nil, nil, damaged(what, "fails its checksum")
	}
	size, have := binary.LittleEndian.Uint64(data[storedSizeAt:]), uint64(len(data)-sectionHeader)
	if size > have {
		return nil, nil, fmt.Errorf("%w: its %s lacks %d of %d bytes", ErrCutShort, what, size-have, size)
	}
	return data[:sectionHeader+size], data[sectionHeader+size:], nil
}

// unpack returns the content of a section, if it is at most limit bytes.
func unpack(data []byte, what string, limit int) ([]byte, error) {
	section, rest, err := cutSection(data, what)
	if err != nil {
		return nil, err
	}
	stored, size := section[sectionHeader:], binary.LittleEndian.Uint64(section[rawSizeAt:])
	switch {
	case len(rest) > 0:
		return nil, damaged(what, "is followed by stray bytes")
	case !intact(section):
		return nil, damaged(what, "fails its checksum")
	case size/maxRatio > uint64(len(stored)):
		return nil, damaged(what, "claims an impossible size")
	case size > uint64(limit):
		return nil, fmt.Errorf("%w: its %s unpacks to %d bytes, and the limit here is %d", ErrTooLarge, what, size, limit)
	}
	// The spare bytes let the decoder use its faster, wider copies.
	return unpackInto(make([]byte, 0, size+32), section, what)
}

// unpackInto returns the content of a section, in the room that an empty buffer has.
func unpackInto(buffer, section []byte, what string) ([]byte, error) {
	decoder := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decoder)
	raw, err := decoder.DecodeAll(section[sectionHeader:], buffer)
	if err != nil || uint64(len(raw)) != binary.LittleEndian.Uint64(section[rawSizeAt:]) || !matches(raw, section[rawSumAt:]) {
		return nil, damaged(what, "does not unpack to what was saved")
	}
	return raw, nil
}

// unpackStart returns the first size bytes of a section's content, or all if it has fewer.
func unpackStart(data []byte, what string, size int) ([]byte, error) {
	section, _, err := cutSection(data, what)
	if err != nil {
		return nil, err
	}
	decoder := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decoder)
	start := make([]byte, min(uint64(size), binary.LittleEndian.Uint64(section[rawSizeAt:])))
	err = decoder.Reset(bytes.NewReader(section[sectionHeader:]))
	if err == nil {
		_, err = io.ReadFull(decoder, start)
	}
	if errors.Join(err, decoder.Reset(nil)) != nil {
		return nil, damaged(what, "does not unpack to what was saved")
	}
	return start, nil
}

func intact(section []byte) bool { return matches(section[sectionHeader:], section[storedSumAt:]) }

func matches(data, sum []byte) bool {
	return crc32.ChecksumIEEE(data) == binary.LittleEndian.Uint32(sum)
}

func damaged(what, how string) error { return fmt.Errorf("%w: its %s %s", ErrDamaged, what, how) }
