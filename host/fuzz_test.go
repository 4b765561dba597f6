package host

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

const (
	fileHead    = 12
	sectionHead = 28
)

// sections returns the contents of a file's sections, as docs/formats.md describes them.
func sections(t testing.TB, file []byte) (contents [][]byte) {
	decoder := check(zstd.NewReader(nil))(t)
	defer decoder.Close()
	for rest := file[fileHead:]; len(rest) > 0; {
		end := sectionHead + binary.LittleEndian.Uint64(rest[8:])
		contents, rest = append(contents, check(decoder.DecodeAll(rest[sectionHead:end], nil))(t)), rest[end:]
	}
	return contents
}

// section gives stored bytes a head with sound checksums, whatever they hold.
func section(stored []byte, size uint64, sum uint32) []byte {
	head := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, size), uint64(len(stored)))
	head = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(head, sum), crc32.ChecksumIEEE(stored))
	return append(binary.LittleEndian.AppendUint32(head, crc32.ChecksumIEEE(head)), stored...)
}

// FuzzFiles puts other content in one section of a .gwc or .gws file, with right
// checksums, or else gives it the whole file. What loads is inspected, run and saved.
func FuzzFiles(f *testing.F) {
	const source = `
fn worker(n: int) -> [int] { task.send(task.parent(), "n", n); return [n, task.receive("go") as int] }
let workers = [spawn worker(n) with (cost=1.0) for n in 0..2]
let early = spawn len("done")
let late = spawn len("waits") with (after=workers)
await early
for i in 0..200 { print(i) }
for w in workers { task.send(w, "go", task.receive("n")) }
print([await w for w in workers], await late)`
	program := check(Compile("fuzz.gw", func(string) ([]byte, error) { return []byte(source), nil }))(f)
	job := check(program.Start(Options{Seed: new(int64(1))}))(f)
	defer job.Close()
	check(job.RunFor(f.Context(), 100))(f)
	files := [][]byte{program.Bytes(), check(job.Save())(f)}
	encoder := check(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<16)))(f)
	var contents [2][][]byte
	for i, file := range files {
		contents[i] = sections(f, file)
		f.Add(i == 1, byte(len(contents[i])), file)
		for j, content := range contents[i] {
			f.Add(i == 1, byte(j), content)
		}
	}
	f.Fuzz(func(t *testing.T, snapshot bool, which byte, forged []byte) {
		i := map[bool]int{true: 1}[snapshot]
		file := slices.Clone(files[i][:fileHead])
		for j, content := range contents[i] {
			if j == int(which) {
				content = forged
			}
			file = append(file, section(encoder.EncodeAll(content, nil), uint64(len(content)), crc32.ChecksumIEEE(content))...)
		}
		if int(which) >= len(contents[i]) {
			file = forged
		}
		options := Options{MaxMemory: 4 << 20, Seed: new(int64(1))}
		job, err := Resume(file, options)
		if program, unsound := Load(file); unsound == nil {
			job, err = program.Start(options)
		}
		if err != nil {
			return
		}
		defer job.Close()
		job.Inspect() // Whatever it says, it must not panic.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if ended, err := job.RunFor(ctx, 50); !ended && err == nil {
			if _, err := job.Save(); err != nil {
				t.Logf("it cannot be saved: %v", err)
			}
			_, _ = job.RunFor(ctx, 2000)
		}
	})
}
