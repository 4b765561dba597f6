//go:build linux && amd64 && !race

package ui

import (
	"fmt"
	"os"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// tour uses every part of the page once, much of it by keyboard.
func tour(b *browser) {
	server := b.open()
	b.shows("main", "Nothing is running")
	b.shows(".hosts", "godwit host --name")
	b.host("north", "--price", "1", "--allow", "exec")
	b.shows(`[data-host="north"]`, "Memory")

	b.steersAJob()
	b.followsASweep()
	b.pagesManyTasks()

	server.signal(os.Interrupt).exits(0)
	b.shows(".alerts", "The connection is lost")
	b.until(`document.querySelector('[data-host="north"] button').ariaDisabled`)
}

func (b *browser) steersAJob() {
	// A job's own name cannot hold markup, but its file's can.
	const file = `<i id="made">.gw`
	b.write(file, fmt.Sprintf(`fn work(label: str) {
    let round = 0
    while true {
        round += 1
        print(label, round)
        sleep(0.2)
    }
}
await spawn work(%q)`, markup))
	run := b.start("run", file, "--name", "sim")
	b.shows(".heading", "sim")
	b.shows("#output", markup+" 3\n")

	b.until(`document.querySelector('.tasks a[href="#sim/1"]')`)
	b.press(`.tasks a[href="#sim"]`, kb.ArrowDown+kb.Enter)
	b.shows(".frames", "work"+file)
	b.shows(".variables", `<img id=\"made\"`)
	b.click("#migrate")
	b.shows("#notices", "Moved sim/1 from home to north")
	b.start("ps", "sim/1").exits(0).says("north")
	b.shows(".tasks .chosen", "north")
	b.shows(".moves", "moved it here from home")
	b.until(`document.activeElement.id == "migrate"`)

	const drain = `[data-host="north"] button`
	b.press(drain, kb.Enter)
	b.shows(".moves", "draining")
	b.shows(".tasks .chosen", "home")
	b.shows(drain, "Undrain")
	b.isEnabled(drain)
	b.do(chromedp.KeyEvent(kb.Enter)) // Only if the focus has stayed through those updates.
	b.shows("#notices", "north takes tasks again")

	b.click("#kill")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.until(`!document.querySelector("dialog").open && document.activeElement.id == "kill"`)
	b.click("#kill")
	b.click("#accept")
	run.exits(130)
	b.shows(".heading", "exit code 130")
	b.shows("#output", markup)
}

func (b *browser) pagesManyTasks() {
	b.write("many.gw", "fn rest() { sleep(3600) }\nfor t in [spawn rest() for _ in 0..5000] { await t }")
	b.start("run", "many.gw", "--name", "many")
	b.click(`.jobs a[href="#many"]`)
	b.shows(".tasks footer", "1–10 of 5,001")
	b.click("#next")
	b.shows(".tasks footer", "11–20 of 5,001")
	b.do(chromedp.KeyEvent("/" + kb.Backspace + "many/4999")) // The driver types the slash even though the page has taken it.
	b.until(`document.querySelectorAll(".tasks tbody tr").length == 1 && document.activeElement.id == "filter"`)
	b.click(".tasks tbody a")
	b.shows(".task h2", "many/4999")
	b.click("#read")
	b.shows(".frames", "rest")
}

func (b *browser) followsASweep() {
	// The last point waits for the test.
	b.write("point.gw", `param n = 1
param label = ""
type Found { square: int, text: str }
while n == 6 and label == "plain" and not fs.exists("go-on") { sleep(0.05) }
return Found(square=n * n, text=label)`)
	const label = "<b id=made>"
	run := b.start("sweep", "point.gw", "n=1..=6", "label="+label+",plain", "--name", "grid", "--budget", "100000", "--out", "grid.csv")
	b.click(`.jobs a[href="#grid"]`)
	b.shows(".tiles", "11 of 12")
	b.shows(".tiles", "of 100,000 budget")
	b.shows(".plot footer", "Highest square 36 at n=6 label="+label)
	b.marks(".plot .dots", 11)
	b.press("#plot", kb.ArrowRight)
	b.shows(".reading", "square 1 at n=1")
	b.press(".plot label:nth-child(2) select", kb.ArrowDown)
	b.shows("#plot", label)

	b.click(`.tasks a[href="#grid/12"]`)
	b.shows(".frames", `"plain"`)
	b.write("go-on", "")
	run.exits(0)
	b.shows(".tiles", "12 of 12")
	b.shows(".plot footer", "12 results")
}
