// Package files makes a task's files follow it. A [Client] is one task's way to
// them, wherever it runs. A [Server] is where they are: it decides what a task
// that is away may reach, and keeps lost work from changing a file twice.
package files

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/godwit-vm/godwit/stdlib"
)

// largestRead bounds one message. A reader asks again for the rest.
const largestRead = 1 << 20

type verb string

const (
	verbRead   verb = "read"
	verbWrite  verb = "write"
	verbAppend verb = "append"
	verbCreate verb = "create"
	verbClose  verb = "close"
	verbStat   verb = "stat"
	verbList   verb = "list"
	verbRemove verb = "remove"
	verbRename verb = "rename"
	verbMkdir  verb = "mkdir"
	verbFlush  verb = "flush"
)

// A tally counts what one task has done to one file that must not be done twice.
// The task carries its own in its state, and the server keeps the highest that
// it has seen, so the two differ only while lost work is repeated.
type tally struct {
	Appends uint64 `json:"a,omitzero"`
	Resets  uint64 `json:"r,omitzero"` // Times that it was emptied, removed or renamed.
}

// An op is a call of stdlib.Files, or a run of writes or appends.
type op struct {
	Verb   verb   `json:"verb"`
	Path   string `json:"path,omitzero"`
	To     string `json:"to,omitzero"`
	Offset int64  `json:"offset,omitzero"`
	Size   int    `json:"size,omitzero"` // Of a read.
	// Pieces are the sizes of the writes or appends that make up data.
	Pieces  []int `json:"pieces,omitzero"`
	Durable bool  `json:"durable,omitzero"`
	// Tally and ToTally are the task's, with this op counted.
	Tally   tally `json:"tally,omitzero"`
	ToTally tally `json:"to_tally,omitzero"`

	data []byte
}

// A request is a task's buffered writes, and then one op that it waits for.
type request struct {
	Task string `json:"task"`
	Ops  []op   `json:"ops"`
}

// A result is what came of one op.
type result struct {
	Problem *problem        `json:"problem,omitzero"`
	Info    stdlib.FileInfo `json:"info,omitzero"`
	Entries []stdlib.Entry  `json:"entries,omitzero"`

	data []byte
}

// A problem is an error that keeps its meaning on another machine.
type problem struct {
	Text      string `json:"text"`
	Absent    bool   `json:"absent,omitzero"`
	Denied    bool   `json:"denied,omitzero"`
	Forbidden bool   `json:"forbidden,omitzero"` // By the operating system.
}

func problemOf(err error) *problem {
	if err == nil {
		return nil
	}
	p := &problem{err.Error(), errors.Is(err, fs.ErrNotExist), errors.Is(err, stdlib.ErrDenied), errors.Is(err, fs.ErrPermission)}
	// Their paths are the server's, not the program's.
	if inner, ok := err.(*fs.PathError); ok {
		p.Text = inner.Err.Error()
	} else if inner, ok := err.(*os.LinkError); ok {
		p.Text = inner.Err.Error()
	}
	return p
}

func (p *problem) Error() string { return p.Text }

func (p *problem) Is(target error) bool {
	return p.Absent && target == fs.ErrNotExist || p.Denied && target == stdlib.ErrDenied || p.Forbidden && target == fs.ErrPermission
}

func (r result) err() error {
	if r.Problem == nil {
		return nil
	}
	return r.Problem
}

var errMalformed = errors.New("a message about files is malformed")

// A message is the size of its head, the head in JSON, and the files' bytes.
func encode[Head request | []result](head Head, bodies ...[]byte) []byte {
	text, _ := json.Marshal(head) // No field can fail to encode.
	message := append(binary.LittleEndian.AppendUint32(nil, uint32(len(text))), text...)
	for _, body := range bodies {
		message = append(message, body...)
	}
	return message
}

func decode[Head request | []result](message []byte) (head Head, body []byte, err error) {
	if len(message) < 4 || uint64(binary.LittleEndian.Uint32(message)) > uint64(len(message)-4) {
		return head, nil, errMalformed
	}
	end := 4 + int(binary.LittleEndian.Uint32(message))
	if json.Unmarshal(message[4:end], &head) != nil {
		return head, nil, errMalformed
	}
	return head, message[end:], nil
}

func (r request) encode() []byte {
	bodies := make([][]byte, len(r.Ops))
	for i, o := range r.Ops {
		bodies[i] = o.data
	}
	return encode(r, bodies...)
}

func decodeRequest(message []byte) (request, error) {
	r, body, err := decode[request](message)
	if err != nil || len(r.Ops) == 0 {
		return r, errMalformed
	}
	for i := range r.Ops {
		o, size := &r.Ops[i], 0
		for _, piece := range o.Pieces {
			if piece < 0 || piece > len(body)-size {
				return r, errMalformed
			}
			size += piece
		}
		if o.Size < 0 || o.Size > largestRead || o.Offset < 0 || o.Verb == verbAppend && o.Tally.Appends < uint64(len(o.Pieces)) {
			return r, errMalformed
		}
		o.data, body = body[:size], body[size:]
	}
	return r, nil
}
