package rpc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// This file sends folders over a channel.

const (
	// PieceSize is the most of a file that one message holds.
	PieceSize = 1 << 20
	// PaceEvery bounds what a sender may pile up ahead of a slow receiver.
	PaceEvery = 4 * PieceSize
)

// A Pacer is a channel on which much is to be sent.
type Pacer struct {
	*Channel
	Ahead int
}

// SendPaced waits now and then for the receiver to catch up.
func (p *Pacer) SendPaced(m Message) error {
	p.Send(m)
	if p.Ahead += len(m.Body) + 200; p.Ahead < PaceEvery {
		return nil
	}
	p.Ahead = 0
	_, err := p.Ask(Message{Kind: More}, 0)
	return err
}

// HearPaced is hear for what a pacer sends.
func (c *Channel) HearPaced() (Message, error) {
	for {
		m, err := c.Hear()
		if err != nil || m.Kind != More {
			return m, err
		}
		c.Send(Message{Kind: Done})
	}
}

// SendTree sends a file or folder under another name. It leaves out the links
// within it, whatever is not a regular file, and the folder secret.
func (p *Pacer) SendTree(from, as, secret string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	hidden, _ := os.Stat(secret) // Then there is nothing to hide.
	return filepath.Walk(from, func(file string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A running job has just removed it.
		} else if err != nil {
			return err
		}
		within, err := filepath.Rel(from, file)
		switch name := path.Join(as, filepath.ToSlash(within)); {
		case err != nil:
			return err
		case info.IsDir() && os.SameFile(info, hidden):
			return filepath.SkipDir
		case info.IsDir():
			return p.SendPaced(Message{Kind: Piece, Path: name + "/"})
		case !info.Mode().IsRegular():
			return nil
		default:
			source, err := os.Open(file)
			if err != nil {
				return err
			}
			return errors.Join(p.SendFile(source, name, info.Size(), info.Mode()&0o100 != 0), source.Close())
		}
	})
}

// SendFile sends up to size bytes as the file of that name.
func (p *Pacer) SendFile(source io.Reader, name string, size int64, executable bool) error {
	for offset := int64(0); ; {
		data := make([]byte, min(PieceSize, size-offset))
		n, err := io.ReadFull(source, data)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if err := p.SendPaced(Message{Kind: Piece, Path: name, Offset: uint64(offset), Executable: executable, Body: data[:n]}); err != nil {
			return err
		}
		if offset += int64(n); n < len(data) || offset == size {
			return nil
		}
	}
}

// ReceiveTree writes the pieces that come, from first until Done, into a folder
// that they cannot leave. It returns the files' names once they are on disk.
func (c *Channel) ReceiveTree(folder string, first Message) (names []string, err error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // Nothing is written through it.
	for m := first; m.Kind != Done; {
		if m.Kind != Piece {
			return nil, fmt.Errorf("%q came in place of a file", m.Kind)
		}
		if err := writePiece(root, m); err != nil {
			return nil, err
		}
		if m.Offset == 0 && !strings.HasSuffix(m.Path, "/") {
			names = append(names, m.Path)
		}
		if m, err = c.HearPaced(); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func writePiece(root *os.Root, m Message) error {
	if err := root.MkdirAll(path.Dir(m.Path), 0o777); err != nil || strings.HasSuffix(m.Path, "/") {
		return err
	}
	flags, perm := os.O_WRONLY|os.O_CREATE, fs.FileMode(0o666)
	if m.Offset == 0 {
		flags |= os.O_TRUNC
	}
	if m.Executable {
		perm = 0o777
	}
	file, err := root.OpenFile(m.Path, flags, perm)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(m.Body, int64(m.Offset))
	return errors.Join(err, file.Sync(), file.Close())
}

// Abort ends a talk even if the other side is frozen.
func (c *Channel) Abort() {
	c.Close()
	c.Stream.SetDeadline(time.Now())
}

// A PieceWriter sends a stream of bytes, for a pieceReader.
type PieceWriter struct {
	Pacer
	Written int
}

func (w *PieceWriter) Write(data []byte) (int, error) {
	w.Written += len(data)
	return len(data), w.SendPaced(Message{Kind: Piece, Body: bytes.Clone(data)})
}

// A PieceReader reads what a PieceWriter sends.
type PieceReader struct {
	*Channel
	rest []byte
}

func (r *PieceReader) Read(data []byte) (int, error) {
	for len(r.rest) == 0 {
		m, err := r.HearPaced()
		if err != nil {
			return 0, err
		}
		r.rest = m.Body
	}
	n := copy(data, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
