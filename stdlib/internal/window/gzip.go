package window

import (
	"bufio"
	"compress/gzip"
	"io"
)

// members unpacks one gzip member after another. Unlike gzip.Reader it passes over
// zeros after each, with which tar, dd and tapes fill a file's last block.
type members struct {
	packed  *bufio.Reader
	member  gzip.Reader
	between bool
}

func unpack(packed io.Reader) io.Reader {
	return &members{packed: bufio.NewReader(packed), between: true}
}

func (m *members) Read(p []byte) (int, error) {
	if m.between {
		if err := m.nextMember(); err != nil {
			return 0, err
		}
	}
	n, err := m.member.Read(p)
	m.between = err == io.EOF
	if m.between {
		return n, nil
	}
	return n, err
}

// nextMember returns io.EOF if only zeros are left.
func (m *members) nextMember() error {
	for {
		b, err := m.packed.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			break
		}
	}
	_ = m.packed.UnreadByte() // It cannot fail after a read.
	err := m.member.Reset(m.packed)
	m.member.Multistream(false)
	return err
}
