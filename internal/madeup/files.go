// Package madeup makes up programs from a seed, for tests.
package madeup

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// filesStart folds every answer into a trace, and all that is written follows from that.
// So one answer that differs shows in the output and in the files.
const filesStart = `
type Work { at: str, trace: int = 1 }
fn Work.see(self, answer: str) { self.trace = hash.crc32(f"{self.trace} {answer}") }
fn Work.text(self, times: int) -> str { return f"{self.trace}\n" * times }
fn Work.pause(self) { if pace > 0 { sleep(pace) } }

fn Work.copy(self, from: str, to: str) {
    let (source, target) = (fs.open(self.at + from), fs.open(self.at + "draft", "w"))
    let lines = 0
    while true {
        let line = source.read_line()
        if line == nil { break }
        self.see(line)
        lines += 1
        if lines % 3 > 0 { target.write(line + "\n") }
        if lines % 1500 == 7 { self.pause() }
    }
    source.close()
    target.close()
    fs.rename(self.at + "draft", self.at + to)
}

fn Work.patch(self, name: str) {
    let (size, opened) = (fs.size(self.at + name), fs.open(self.at + name, "r+", lossy=true))
    for _ in 0..3 {
        let offset = self.trace % (size + 1)
        opened.seek(offset)
        self.see(opened.read(40))
        opened.seek(offset)
        opened.write(self.text(2))
    }
    opened.close()
}

fn Work.log(self, name: str) {
    let opened = fs.open(self.at + name, "a")
    for i in 0..4 {
        opened.write(self.text(i))
        if i == 2 { self.pause() }
    }
    opened.close()
}

# What is written depends on the clock, and must be what the program remembers.
fn Work.stamp(self) {
    let now = str(time.now()) + "x" * random.int(0, 9)
    fs.write(self.at + "clock", now)
    fs.append(self.at + "clock", now)
    self.pause()
    self.see(str(fs.read(self.at + "clock") == now + now))
    fs.remove(self.at + "clock")
}
`

// FileWork returns the source of a function work(at: str) -> int, which does some
// steps on the files that [WriteFiles] has put in a folder. The program must have a
// float called pace: the seconds that it sleeps between steps.
func FileWork(random *rand.Rand, steps int) string {
	pick := func(names ...string) string { return fmt.Sprintf("%q", names[random.IntN(len(names))]) }
	name := func() string { return pick("a", "b", "c", "big", "box/a", "box/b", "crate/a") }
	text := func() string { return pick("a", "b", "big", "box/a", "small.gz", "big.gz") }
	kinds := []func() string{
		func() string { return "w.see(fs.read(at + " + text() + "))" },
		func() string { return "w.see(str(fs.exists(at + " + name() + ")))" },
		func() string { return "w.see(str(fs.size(at + " + name() + ")))" },
		func() string { return "w.see(str(fs.list(at + " + pick(".", "box", "crate") + ")))" },
		func() string { return `w.see(str(len(fs.glob(at + "**/?"))))` },
		func() string { return "fs.write(at + " + name() + ", w.text(w.trace % 5))" },
		func() string { return `fs.write(at + "big", w.text(8000))` },
		func() string { return "fs.append(at + " + name() + ", w.text(1))" },
		func() string { return "fs.append(at + " + name() + ", w.text(2))" },
		func() string { return "fs.rename(at + " + name() + ", at + " + name() + ")" },
		func() string {
			return "fs.rename(at + " + pick("box", "crate") + ", at + " + pick("box", "crate") + ")"
		},
		func() string { return "fs.remove(at + " + name() + ")" },
		func() string { return "fs.mkdir(at + " + pick("box", "crate") + ")" },
		func() string { return `fs.write(at + "count", str(int(fs.read(at + "count")) + 1))` },
		func() string { return "w.copy(" + text() + ", " + name() + ")" },
		func() string {
			packed := pick("small.gz", "big.gz")
			return "w.copy(" + packed + ", " + name() + "); fs.remove(at + " + packed + ")"
		},
		func() string { return "w.patch(" + name() + ")" },
		func() string { return "w.log(" + name() + ")" },
		func() string { return "w.stamp()" },
	}
	var source strings.Builder
	source.WriteString(filesStart + "\nfn work(at: str) -> int {\n    let w = Work(at)\n")
	for range steps {
		fmt.Fprintf(&source, "    try { %s } catch e { w.see(e.kind) }\n    w.pause()\n", kinds[random.IntN(len(kinds))]())
	}
	source.WriteString("    return w.trace\n}\n")
	return source.String()
}

// WriteFiles fills a folder for a function that [FileWork] has made.
func WriteFiles(folder string) error {
	random := rand.New(rand.NewPCG(1, 1))
	lines := func(count int) (text []byte) {
		for range count {
			text = fmt.Appendf(text, "%x %x\n", random.Uint64(), random.Uint64())
		}
		return text
	}
	packed := func(text []byte) []byte {
		var out bytes.Buffer
		w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed) // That level exists, and a Buffer never fails.
		_, _ = w.Write(text)
		_ = w.Close()
		return out.Bytes()
	}
	if err := os.MkdirAll(filepath.Join(folder, "box"), 0o777); err != nil {
		return err
	}
	for name, data := range map[string][]byte{
		"a": lines(3), "b": lines(400), "box/a": lines(1), "count": []byte("0"),
		"big": lines(5000), "small.gz": packed(lines(2000)), "big.gz": packed(lines(6000)),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// ReadFiles returns all that a folder holds, by path. A folder within it holds "/".
func ReadFiles(folder string) (map[string]string, error) {
	files, tree := map[string]string{}, os.DirFS(folder)
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		data := []byte("/")
		if err == nil && !entry.IsDir() {
			data, err = fs.ReadFile(tree, path)
		}
		files[path] = string(data)
		return err
	})
	return files, err
}
