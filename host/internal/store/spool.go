package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/wire"
)

// This file keeps on disk what a host has of attached jobs whose homes are out
// of reach. Each item is one checksummed file. Losing one costs only work: the
// job's home can go on from what it has itself.

const (
	magic = "GWAY"
	// SpoolVersion is that of the files' format, which takes in handovers and frames of traffic.
	SpoolVersion = 2
	suffix       = ".away"
)

// A Spool is a folder. The empty one keeps nothing.
type Spool string

// A SpoolItem is a deputy or a visit.
type SpoolItem struct {
	// Name tells items apart, and may be any text.
	Name   string        `json:"name"`
	Terms  traffic.Terms `json:"terms"`
	Deputy bool          `json:"deputy"`
	// Leader is what views call the deputy.
	Leader string    `json:"leader,omitzero"`
	At     time.Time `json:"at"`
	Body   []byte    `json:"-"`
}

func (s Spool) path(name string) string { return filepath.Join(string(s), disk.Digest(name)+suffix) }

// Put returns once an item is on disk, in place of any of its name.
func (s Spool) Put(item SpoolItem) error {
	if s == "" {
		return nil
	}
	head, err := json.Marshal(item)
	err = errors.Join(err, os.MkdirAll(string(s), 0o700))
	if err != nil {
		return err
	}
	start := append(append(binary.LittleEndian.AppendUint32([]byte(magic), SpoolVersion), head...), '\n')
	sum := crc32.Update(crc32.ChecksumIEEE(start), crc32.IEEETable, item.Body)
	return disk.WriteFile(s.path(item.Name), 0o600, start, item.Body, binary.LittleEndian.AppendUint32(nil, sum))
}

// Remove forgets an item.
func (s Spool) Remove(name string) {
	if s != "" {
		_ = os.Remove(s.path(name)) // One that stays is never asked for, and expires.
	}
}

// All returns the items, and tells of those that it cannot read. They stay where they are.
func (s Spool) All(damaged func(string)) (items []SpoolItem) {
	files, _ := os.ReadDir(string(s)) // Then there are none.
	for _, file := range files {
		path := filepath.Join(string(s), file.Name())
		if filepath.Ext(path) != suffix {
			continue
		}
		if item, err := read(path); err != nil {
			damaged(fmt.Sprintf("%s %v; that job's home goes on from the last checkpoint that it has", path, err))
		} else {
			items = append(items, item)
		}
	}
	return items
}

func read(path string) (item SpoolItem, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return item, fmt.Errorf("cannot be read (%w)", err)
	}
	const start, sum = len(magic) + 4, 4
	if len(data) < start+sum || string(data[:len(magic)]) != magic {
		return item, errors.New("is damaged")
	}
	version := binary.LittleEndian.Uint32(data[len(magic):])
	if version > SpoolVersion {
		return item, fmt.Errorf("has format %d, which needs a newer godwit on this host", version)
	}
	content := data[:len(data)-sum]
	head, body, _ := bytes.Cut(content[start:], []byte{'\n'})
	if binary.LittleEndian.Uint32(data[len(content):]) != crc32.ChecksumIEEE(content) || json.Unmarshal(head, &item) != nil {
		return item, errors.New("is damaged")
	}
	item.Body = body
	if version == 1 && item.migrate() != nil {
		return item, errors.New("is damaged")
	}
	return item, nil
}

// migrate brings a body of format 1 up to date.
func (item *SpoolItem) migrate() (err error) {
	if !item.Deputy {
		item.Body, err = traffic.MigrateUnheard(item.Body, 1)
		return err
	}
	var program, handover []byte
	old := wire.NewReader(item.Body)
	old.Bytes(&program)
	old.Bytes(&handover)
	handover, err = traffic.MigrateHandover(handover, 1)
	body := wire.NewWriter(nil)
	body.Bytes(&program)
	body.Bytes(&handover)
	item.Body = body.Data()
	return err
}
