package rpc

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// This file sends folders over a channel.

const (
	// PieceSize is the most of a file that one message holds.
	PieceSize = 1 << 20
	// PaceEvery bounds what a sender may pile up ahead of a slow receiver.
	PaceEvery = 4 * PieceSize
)

type (
	// A Piece is the next bytes of a stream.
	Piece struct {
		Bulk `json:"-"`
	}
	// A filePiece is bytes at Offset in the file Path, or else the folder Path/.
	filePiece struct {
		Path       string
		Offset     int64
		Executable bool
		Bulk       `json:"-"`
	}
	// A more comes amid a long run of messages. Await answers it with Done.
	more struct{}
)

// SendPaced waits now and then for the receiver to catch up, so nothing else may be receiving.
// It does so before a message and never after the last, when the receiver may have stopped listening.
func (c *Channel) SendPaced(m Message) error {
	if c.ahead >= PaceEvery {
		c.ahead = 0
		c.Send(more{})
		if err := c.AwaitDone(); err != nil {
			return err
		}
	}
	frame := encode(address{}, m)
	c.ahead += len(frame.Head) + len(frame.Body)
	c.outbox.Put(frame)
	return nil
}

// SendTree sends a file or folder under another name. It leaves out the links
// within it, whatever is not a regular file, and the folder secret.
func (c *Channel) SendTree(from, as, secret string) error {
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
			return c.SendPaced(filePiece{Path: name + "/"})
		case !info.Mode().IsRegular():
			return nil
		default:
			source, err := os.Open(file)
			if err != nil {
				return err
			}
			return errors.Join(c.SendFile(source, name, info.Size(), info.Mode()&0o100 != 0), source.Close())
		}
	})
}

// SendFile sends up to size bytes as the file of that name.
func (c *Channel) SendFile(source io.Reader, name string, size int64, executable bool) error {
	for offset := int64(0); ; {
		data := make([]byte, min(PieceSize, size-offset))
		n, err := io.ReadFull(source, data)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if err := c.SendPaced(filePiece{name, offset, executable, data[:n]}); err != nil {
			return err
		}
		offset += int64(n)
		if n < len(data) || offset == size {
			return nil
		}
	}
}

// ReceiveTree writes what comes until Done into a folder that it cannot leave, and makes
// that folder only if anything comes. It returns the files' names once they are on disk.
func (c *Channel) ReceiveTree(folder string) (names []string, err error) {
	err = c.AwaitDone(On(func(m filePiece) error {
		if m.Offset == 0 && !strings.HasSuffix(m.Path, "/") {
			names = append(names, m.Path)
		}
		return writePiece(folder, m)
	}))
	if err != nil {
		return nil, err
	}
	return names, nil
}

func writePiece(folder string, m filePiece) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // The file is synced and closed by itself.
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
	_, err = file.WriteAt(m.Bulk, m.Offset)
	return errors.Join(err, file.Sync(), file.Close())
}

// A PieceWriter sends a stream of bytes, for a PieceReader.
type PieceWriter struct {
	*Channel
	Written int
}

func (w *PieceWriter) Write(data []byte) (int, error) {
	w.Written += len(data)
	return len(data), w.SendPaced(Piece{bytes.Clone(data)})
}

// A PieceReader reads what a PieceWriter sends.
type PieceReader struct {
	*Channel
	rest []byte
}

func (r *PieceReader) Read(data []byte) (int, error) {
	for len(r.rest) == 0 {
		m, err := Await[Piece](r.Channel)
		if err != nil {
			return 0, err
		}
		r.rest = m.Bulk
	}
	n := copy(data, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
