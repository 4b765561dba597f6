package main

import (
	"strings"
	"syscall"
	"testing"
)

func TestDirectPaths(t *testing.T) {
	onNetworks(t, map[string]func(*testing.T){
		"letters and heaps stay off the laptop's link": lettersAndHeapsStayOffTheLaptopsLink,
		"a stencil outlasts its home and a host":       aStencilOutlastsItsHomeAndAHost,
	})
}

func lettersAndHeapsStayOffTheLaptopsLink(t *testing.T) {
	n := newNetwork(t, "a", "b")
	before := n.laptop.Bytes.Load()
	n.run(`param folder: str
fn echo() { for _ in 0..400 { task.send(task.parent(), "pong", task.receive("ping")) } }
fn call() {
    let other = spawn echo() with (on="b")
    for _ in 0..400 {
        let numbers = [random.float() for _ in 0..1000]
        task.send(other, "ping", numbers)
        assert(task.receive("pong") as [float] == numbers)
    }
}
await spawn call() with (on="a")
let heap = [random.float() for _ in 0..1_000_000]
migrate("b")
print(host.name(), len(heap))`, "--on", "a", "--every", "1h").exits(0).says("b 1000000")
	if crossed := n.laptop.Bytes.Load() - before; crossed > 1<<20 {
		t.Errorf("of 14 MB, %d bytes crossed the laptop's link", crossed)
	}
}

func aStencilOutlastsItsHomeAndAHost(t *testing.T) {
	n := newNetwork(t, "a", "b", "c")
	home := n.run("param folder: str\n"+stencil, "hosts=a,b,c", "pace=0.02", "--on", "a")
	goesOn := func() {
		before := strings.Count(home.printed(), "\n")
		home.awaits("more steps", func() bool { return strings.Count(home.printed(), "\n") >= before+3 })
	}
	goesOn()
	n.laptop.cut()
	n.hosts["a"].host.says("has lost its home")
	settle()
	n.laptop.heal()
	goesOn()
	n.hosts["c"].host.signal(syscall.SIGKILL)
	home.says(`lost host "c"`)
	goesOn()
	n.laptop.start("kill", "job").exits(0)
	n.expectStraightStencil(home.exits(130).printed())
}
