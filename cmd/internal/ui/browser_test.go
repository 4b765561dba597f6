//go:build linux && amd64 && !race

package ui

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// markup would show as an element, and change the title, if it were ever taken for HTML.
const markup = `<img id="made" src="x" onerror="document.title='made'"><script>document.title='made'</script>`

// A browser is Chromium, looking at the real command's page.
type browser struct {
	*testing.T
	ctx    context.Context
	folder string
}

func newBrowser(t *testing.T) *browser {
	inCI := os.Getenv("CI") == "true"
	if !inCI && os.Getenv("GODWIT_SLOW") != "1" {
		t.Skip("set GODWIT_SLOW=1 to run the tests in a browser")
	}
	chromium, err := exec.LookPath("chromium")
	if err != nil && !inCI {
		t.Skip("chromium is not on the path")
	}
	must(t, err)
	b := &browser{T: t, folder: t.TempDir()}
	if output, err := exec.Command("go", "build", "-o", b.folder, "../../godwit").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.WindowSize(1360, 1400),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Getuid() == 0))
	ctx, giveUp := context.WithTimeout(context.Background(), 4*time.Minute)
	t.Cleanup(giveUp)
	ctx, end := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(end)
	b.ctx, end = chromedp.NewContext(ctx)
	t.Cleanup(end)
	return b
}

func (b *browser) command(args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(b.folder, "godwit"), args...)
	command.Dir, command.Env = b.folder, append(os.Environ(), "GODWIT_HOME="+filepath.Join(b.folder, "home"))
	return command
}

// start leaves godwit running, and returns its standard output.
func (b *browser) start(args ...string) (*exec.Cmd, io.Reader) {
	command := b.command(args...)
	output, err := command.StdoutPipe()
	must(b.T, err)
	must(b.T, command.Start())
	b.Cleanup(func() {
		_ = command.Process.Kill() // It may have ended.
		_ = command.Wait()
	})
	return command, output
}

func (b *browser) write(name, text string) {
	must(b.T, os.WriteFile(filepath.Join(b.folder, name), []byte(text), 0o600))
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	must(b.T, chromedp.Do(b.ctx, steps...))
}

// until waits for a JavaScript expression to be true.
func (b *browser) until(format string, args ...any) {
	b.Helper()
	expression := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("!!("+expression+")"))
		if must(b.T, err); holds {
			return
		} else if time.Now().After(deadline) {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("[problems, document.body.innerText].join('\\n')"))
			b.Fatalf("gave up waiting for %s in:\n%s", expression, text)
		}
	}
}

func (b *browser) shows(selector, text string) {
	b.Helper()
	b.until("document.querySelector(%q)?.textContent.includes(%q)", selector, text)
}

func (b *browser) click(selector string) {
	b.Helper()
	b.until("document.querySelector(%q)", selector+":not([aria-disabled])")
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) press(selector, keys string) {
	b.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

func TestInChromium(t *testing.T) {
	b := newBrowser(t)
	server, output := b.start("ui")
	link, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	b.do(chromedp.Navigate(strings.TrimSpace(link)))
	b.until(`window.problems = [], ["error", "unhandledrejection", "securitypolicyviolation"]
		.map((kind) => addEventListener(kind, (e) => problems.push(kind + " " + (e.error?.stack ?? e.reason?.stack))))`)
	b.shows("main", "Nothing is running")
	b.shows(".hosts", "godwit host --name")
	b.start("host", "--name", "north", "--price", "1", "--allow", "exec")
	b.shows(`[data-host="north"]`, "Memory")

	b.steersAJob()
	b.followsASweep()
	b.pagesManyTasks()

	b.until(`problems.length == 0 && !document.getElementById("made") && !document.title.includes("made")`)
	b.until(`performance.getEntriesByType("resource").every((entry) => entry.name.startsWith(location.origin))`)
	must(t, server.Process.Signal(syscall.SIGINT))
	must(t, server.Wait())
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
	run, _ := b.start("run", file, "--name", "sim")
	b.shows(".heading", "sim")
	b.shows("#output", markup+" 3\n")

	b.until(`document.querySelector('.tasks a[href="#sim/1"]')`)
	b.press(`.tasks a[href="#sim"]`, kb.ArrowDown+kb.Enter)
	b.shows(".frames", "work"+file)
	b.shows(".variables", `<img id=\"made\"`)
	b.click("#migrate")
	b.shows("#notices", "Moved sim/1 from home to north")
	if list, err := b.command("ps", "sim/1").Output(); err != nil || !strings.Contains(string(list), "north") {
		b.Fatalf("ps says %s, %v", list, err)
	}
	b.shows(".tasks .chosen", "north")
	b.shows(".moves", "moved it here from home")
	b.until(`document.activeElement.id == "migrate"`)

	const drain = `[data-host="north"] button`
	b.press(drain, kb.Enter)
	b.shows(".moves", "draining")
	b.shows(".tasks .chosen", "home")
	b.shows(drain, "Undrain")
	b.do(chromedp.KeyEvent(kb.Enter)) // Only if the focus has stayed through those updates.
	b.shows("#notices", "north takes tasks again")

	b.click("#kill")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.until(`!document.querySelector("dialog").open && document.activeElement.id == "kill"`)
	b.click("#kill")
	b.click("#accept")
	if err := run.Wait(); run.ProcessState.ExitCode() != 130 {
		b.Errorf("the run ended with %v", err)
	}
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
	run, _ := b.start("sweep", "point.gw", "n=1..=6", "label="+label+",plain", "--name", "grid", "--budget", "100000", "--out", "grid.csv")
	b.click(`.jobs a[href="#grid"]`)
	b.shows(".tiles", "11 of 12")
	b.shows(".tiles", "of 100,000 budget")
	b.shows(".plot footer", "Highest square 36 at n=6 label="+label)
	b.until(`document.querySelector(".dots").getAttribute("d").split("M").length == 12`)
	b.press("#plot", kb.ArrowRight)
	b.shows(".reading", "square 1 at n=1")
	b.press(".plot label:nth-child(2) select", kb.ArrowDown)
	b.shows("#plot", label)

	b.click(`.tasks a[href="#grid/12"]`)
	b.shows(".frames", `"plain"`)
	b.write("go-on", "")
	must(b.T, run.Wait())
	b.shows(".tiles", "12 of 12")
	b.shows(".plot footer", "12 results")
}
