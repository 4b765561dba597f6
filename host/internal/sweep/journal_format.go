package sweep

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strconv"
)

// A journal is text. Its first line is magic and a version. Each of the others is
// the CRC-32 of a JSON object in 8 hex digits, a space, and that object.
const (
	magic = "godwit sweep journal "
	// JournalVersion is the newest format.
	JournalVersion = 1
	sumSize        = 8
)

// A record has one of its fields. The first has Sweep.
type record struct {
	Sweep *Definition `json:"sweep,omitzero"`
	Row   *Row        `json:"row,omitzero"`
	Begun *Begun      `json:"begun,omitzero"`
	// Spent is the most that the sweep can have spent before it writes another such record.
	Spent *float64 `json:"spent,omitzero"`
}

// A Definition says whose journal it is.
type Definition struct {
	ID     string `json:"id"`   // The same for two sweeps only if they give the same rows.
	What   string `json:"what"` // For people to read.
	Points int64  `json:"points"`
}

// A Row is a point that has finished. Of two for one point, the later counts.
type Row struct {
	Point  int64   `json:"point"` // From 0.
	Failed bool    `json:"failed,omitzero"`
	Result []Field `json:"result,omitzero"`
	Host   string  `json:"host"`
	Use
	Error string `json:"error,omitzero"`
}

// A Field is one of a record's, or with no name, the whole of another result.
type Field struct {
	Name  string          `json:"name,omitzero"`
	Value json.RawMessage `json:"value"`
}

// A Use is what a point has taken, wherever and however often it has run.
type Use struct {
	Seconds float64 `json:"seconds"`
	Cost    float64 `json:"cost"`
}

// A Begun is a point that was stopped, and what it had taken by then.
type Begun struct {
	Point int64 `json:"point"`
	Use
}

func (r record) line() ([]byte, error) {
	var line bytes.Buffer
	line.WriteString("00000000 ")
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return nil, err
	}
	text := line.Bytes()
	copy(text, fmt.Sprintf("%08x", crc32.ChecksumIEEE(text[sumSize+1:len(text)-1])))
	return text, nil
}

func parseLine(line []byte) (r record, sound bool) {
	line, whole := bytes.CutSuffix(line, []byte("\n"))
	if !whole || len(line) <= sumSize {
		return r, false
	}
	sum, err := strconv.ParseUint(string(line[:sumSize]), 16, 32)
	body := line[sumSize+1:]
	return r, err == nil && uint32(sum) == crc32.ChecksumIEEE(body) && json.Unmarshal(body, &r) == nil
}
