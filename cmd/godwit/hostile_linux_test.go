package main

import (
	"bytes"
	bin "encoding/binary"
	"hash/crc32"
	"os"
	"strings"
	"testing"
)

// capped starts a godwit that may map 4 GiB.
var capped = []string{"sh", "-c", `ulimit -v 4194304 && exec godwit "$@"`, "sh"}

type hostileProgram struct {
	name, source string
	code         int
	says         string
}

// hostile is a function since this binary is also the tests' godwit, and each of those would build the list.
func hostile() []hostileProgram {
	return []hostileProgram{
		{"brackets", "let x = " + strings.Repeat("(", 300_000) + "1" + strings.Repeat(")", 300_000), exitCompile, "nested too deeply"},
		{"a long sum", "print(1" + strings.Repeat("+1", 199_999) + ")", exitCompile, "too long"},
		{"a huge source", strings.Repeat("# nothing\n", 1<<20), exitUsage, "at most 8 MiB"},
		{"an endless import", `import "/dev/zero" as zero`, exitCompile, "at most 8 MiB"},
		{"an endless generic", "fn f[T](x: T) { f([x]) }\nf(1)", exitCompile, "too many different types"},
		{"recursion", "fn f(n: int) -> int { return f(n + 1) + 1 }\nprint(f(0))", exitFailed, "(stack)"},
		{"a huge list", "print(len([0] * 4_000_000_000_000))", exitFailed, "out of memory"},
		{"a doubling str", "let s = \"x\"\nwhile true { s += s }", exitFailed, "out of memory"},
		{"deep JSON", `print(json.parse("[" * 5_000_000))`, exitFailed, "nests more than"},
		{"endless JSON", "let x: any = \"x\" * 1000\nfor i in 0..60 { let y: [any] = [x, x]; x = y }\nprint(len(json.encode(x)))", exitFailed, "out of memory"},
		{"an endless line", `for line in fs.lines("/dev/zero") { print(len(line)) }`, exitFailed, "out of memory"},
		{"tasks that spawn two", "fn f() { spawn f(); spawn f() }\nf()\nsleep(1000)", exitFailed, "out of memory"},
		{"tasks that await two", "fn f() -> int { let a = spawn f(); let b = spawn f(); return await a + await b }\nprint(f())", exitFailed, "out of memory"},
		{"tasks that never start", "fn f() { sleep(1000) }\nlet t = spawn f()\nwhile true { spawn f() with (after=[t]) }", exitFailed, "out of memory"},
		{"many heaps", "fn f() { let x = [0] * 20_000_000; sleep(1000); print(len(x)) }\nfor i in 0..1000 { spawn f() }\nsleep(1000)", exitFailed, "its limit is 512 MiB"},
		{"unread messages", "fn f() { sleep(1000) }\nlet t = spawn f()\nwhile true { task.send(t, \"a\", \"x\" * 100_000) }", exitFailed, "out of memory"},
		{"results that are kept", "fn f() -> str { return \"x\" * 1_000_000 }\nlet all = [spawn f()]\nwhile true { await all.last(); all.push(spawn f()) }", exitFailed, "out of memory"},
		{"results that are not", "fn f() -> str { return \"x\" * 1_000_000 }\nlet first = spawn f()\nfor i in 0..4000 { await spawn f() }\nprint(len(await first))", 0, "1000000"},
		{"a long chain", "type N { v: int, next: N? }\nlet h: N? = nil\nfor i in 0..3_000_000 { h = N(i, h) }\nlet c = copy(h)\ncheckpoint()\nprint(c.v)", 0, "2999999"},
	}
}

func (p *process) leavesNoTrace() {
	p.rig.Helper()
	if strings.Contains(p.output(), "goroutine ") {
		p.rig.Errorf("there is a Go trace:\n%.2000s", p.output())
	}
}

func TestHostileProgramsEndWithAMessage(t *testing.T) {
	onlyWhenSlow(t)
	shared := newRig(t)
	for _, c := range hostile() {
		t.Run(c.name, func(t *testing.T) {
			r := &rig{t, t.TempDir(), shared.env}
			r.prepare(capped, "run", r.write("job.gw", c.source), "--memory", "512MiB", "--checkpoint", r.path("job.gws")).start().exits(c.code).says(c.says).leavesNoTrace()
		})
	}
}

func TestAHostOutlivesHostileTasks(t *testing.T) {
	onlyWhenSlow(t)
	r := newRig(t)
	host := r.prepare(capped, "host", "--name", "north").start().says("listening on")
	bystander := r.start("run", r.write("calm.gw", "for i in 0..1_000_000 { print(i); sleep(0.002) }"), "--name", "calm", "--on", "north")
	for _, c := range hostile() {
		if c.code == exitFailed && !strings.Contains(c.source, "/dev/") {
			r.start("run", r.write("job.gw", c.source), "--memory", "128MiB", "--on", "north").exits(c.code).says(strings.TrimSuffix(c.says, "512 MiB")).leavesNoTrace()
		}
	}
	bystander.printsMore()
	r.expectOn("calm", "north")
	r.expectCounted(bystander.output()[:strings.LastIndexByte(bystander.output(), '\n')+1])
	host.leavesNoTrace()
}

// The snapshot's task is a zstd stream of 100 GiB of zeros, under sound checksums.
func TestASmallStreamThatUnpacksToTooMuchIsRefused(t *testing.T) {
	onlyWhenSlow(t)
	r := newRig(t)
	r.start("run", "testdata/count.gw", "--checkpoint", r.path("job.gws"), "--pause-after", "1").exits(exitPaused)
	file, err := os.ReadFile(r.path("job.gws"))
	r.check(err)
	task := 12
	for range 2 {
		task += 28 + int(bin.LittleEndian.Uint64(file[task+8:]))
	}
	const whole, block = 100 << 30, 128 << 10
	stream := append([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, 7 << 3}, bytes.Repeat([]byte{2, 0, 0x10, 0}, whole/block)...)
	stream[len(stream)-4] |= 1
	// It may own up to its size, claim to be just within the machine's memory, or claim to be small.
	for claimed, says := range map[uint64]string{whole: "too large", 3 << 30: "too large", 1 << 20: "damaged"} {
		head := bin.LittleEndian.AppendUint64(bin.LittleEndian.AppendUint64(nil, claimed), uint64(len(stream)))
		head = bin.LittleEndian.AppendUint32(bin.LittleEndian.AppendUint32(head, 0), crc32.ChecksumIEEE(stream))
		head = bin.LittleEndian.AppendUint32(head, crc32.ChecksumIEEE(head))
		bomb := r.write("bomb.gws", string(file[:task])+string(head)+string(stream))
		r.prepare(capped, "resume", bomb, "--memory", "512MiB").start().exits(exitUsage).says(says).leavesNoTrace()
		r.prepare(capped, "inspect", bomb).start().exits(exitUsage).says(says).leavesNoTrace()
	}
}

// A limit on the size of files stands for a disk that fills up.
func TestACheckpointThatDoesNotFitLeavesTheLastGoodOne(t *testing.T) {
	r := newRig(t)
	line := []string{"run", "--checkpoint", r.path("job.gws"), r.write("job.gw", `
print("small")
checkpoint()
let noise = [random.float() for _ in 0..500_000]
checkpoint()
print(len(noise))`)}
	cramped := []string{"sh", "-c", `trap "" XFSZ; ulimit -f 1000 && exec godwit "$@"`, "sh"}
	r.prepare(cramped, line...).start().exits(exitFailed).says("(io)").says("job.gws").leavesNoTrace()
	if got := r.start(line...).exits(0).printed(); got != "500000\n" {
		t.Errorf("going on, it printed %q", got)
	}
}
