package source

import (
	"fmt"
	"io"
	"io/fs"
	"os"
)

// mostBytes is the size of the largest source file. Compiling may take some 300 times that.
const mostBytes = 8 << 20

// ReadFile reads a source file from disk. It refuses one that is too large, or endless.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	data, err := io.ReadAll(io.LimitReader(file, mostBytes+1))
	if err != nil {
		return nil, err
	}
	return data, CheckSize(path, data)
}

// CheckSize refuses the contents of a source file if they are too large.
func CheckSize(path string, data []byte) error {
	if len(data) <= mostBytes {
		return nil
	}
	return &fs.PathError{Op: "cannot compile", Path: path, Err: fmt.Errorf("a source file may have at most %d MiB; keep data in a file of its own, and read that", mostBytes>>20)}
}
