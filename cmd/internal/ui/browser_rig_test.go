//go:build linux && amd64 && !race

package ui

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/chromedp/chromedp"
)

// markup would show as an element, and change the title, if it were ever taken for HTML.
const markup = `<img id="made" src="x" onerror="document.title='made'"><script>document.title='made'</script>`

// spy notes the page's errors, and the actions that it sends.
const spy = `
window.problems = [];
for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
	addEventListener(kind, (e) => problems.push(kind + " " + (e.error?.stack ?? e.reason?.stack)));
}
window.posts = [];
const realFetch = fetch;
window.fetch = (address, options) => {
	if (options.method == "POST") posts.push(address);
	return realFetch(address, options);
};
window.all = (selector) => [...document.querySelectorAll(selector)];
window.texts = (selector) => all(selector).map((node) => node.textContent).join("|");
true`

// hurry has the page ask again soon, as it does when it comes into view, so that tests need not wait for its next turn.
const hurry = `
if (!(performance.now() < window.hurried + 150)) {
	window.hurried = performance.now();
	document.dispatchEvent(new Event("visibilitychange"));
}`

// A browser is Chromium, looking at a machine's page.
type browser struct {
	machine
	tab context.Context
}

// serve starts the page's server, and returns its link.
func (b *browser) serve() (server *process, link string) {
	b.Helper()
	server = b.start("ui")
	return server, server.says(`http://\S+token=\w{26}`)
}

func (b *browser) open() (server *process) {
	b.Helper()
	server, link := b.serve()
	b.visit(link)
	return server
}

func (b *browser) visit(link string) {
	b.Helper()
	b.do(chromedp.Navigate(link))
	evaluate[bool](b, spy)
}

func (b *browser) leave() {
	if flag.Lookup("test.artifacts").Value.String() == "true" {
		picture, err := chromedp.Run(b.tab, chromedp.FullScreenshot(100))
		must(b.T, err)
		must(b.T, os.WriteFile(filepath.Join(b.ArtifactDir(), path.Base(b.Name())+".png"), picture, 0o600))
	}
	b.do(chromedp.Navigate("about:blank"))
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.tab, testPatience)
	defer cancel()
	must(b.T, chromedp.Do(ctx, steps...))
}

func evaluate[T any](b *browser, script string) T {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.tab, testPatience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script))
	must(b.T, err)
	return value
}

// until waits for a JavaScript expression to be true.
func (b *browser) until(format string, args ...any) {
	b.Helper()
	expression := fmt.Sprintf(format, args...)
	if !eventually(func() bool { return evaluate[bool](b, hurry+"; !!("+expression+")") }) {
		b.Fatalf("gave up waiting for %s in:\n%s", expression, evaluate[string](b, `[problems, document.body.innerText].join("\n")`))
	}
}

func (b *browser) shows(selector, text string) {
	b.Helper()
	b.until("texts(%q).includes(%q)", selector, text)
}

// reads waits for the elements of a selector to have just these texts, with bars between them.
func (b *browser) reads(selector, texts string) {
	b.Helper()
	b.until("texts(%q) == %q", selector, texts)
}

// lacks does not wait, so it must follow a wait for the state that it is about.
func (b *browser) lacks(selector, text string) {
	b.Helper()
	if evaluate[bool](b, fmt.Sprintf("all(%q).some((node) => node.textContent.includes(%q))", selector, text)) {
		b.Errorf("%s has %q in:\n%s", selector, text, evaluate[string](b, "document.body.innerText"))
	}
}

// marks waits for a plot's path to have so many.
func (b *browser) marks(selector string, count int) {
	b.Helper()
	b.until(`document.querySelector(%q)?.getAttribute("d").split("M").length == %d`, selector, count+1)
}

func (b *browser) isEnabled(selector string) {
	b.Helper()
	b.until("document.querySelector(%q)", selector+":not([aria-disabled])")
}

// click uses no pointer, since a live page may move between the aim and the press.
func (b *browser) click(selector string) {
	b.Helper()
	b.until("all(%q).slice(0, 1).some((node) => (node.focus(), node.click(), true))", selector+":not([aria-disabled])")
}

// clickWithMouse gives the first or the second click of a pair, and aims again if the page has moved.
func (b *browser) clickWithMouse(selector string, nth int) {
	b.Helper()
	evaluate[bool](b, fmt.Sprintf(`window.hit = false;
		window.aim?.abort();
		window.aim = new AbortController();
		addEventListener("click", (event) => {
			window.hit = event.target.matches(%q);
			if (!hit) event.preventDefault(), event.stopPropagation();
			else aim.abort();
		}, { capture: true, signal: aim.signal });
		true`, selector))
	hit := eventually(func() bool {
		b.isEnabled(selector)
		at := evaluate[[2]float64](b, fmt.Sprintf(`all(%q).flatMap((node) => {
			node.scrollIntoView({ block: "center" });
			const box = node.getBoundingClientRect();
			return [box.x + box.width / 2, box.y + box.height / 2];
		})`, selector))
		b.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(nth)))
		return evaluate[bool](b, "hit")
	})
	if !hit {
		b.Fatalf("the mouse cannot reach %s", selector)
	}
}

func (b *browser) press(selector, keys string) {
	b.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

// choose picks an option of a list, or types into a field.
func (b *browser) choose(selector, value string) {
	b.Helper()
	b.until(`all(%q).some((node) => {
		node.value = %[2]q;
		if (node.value != %[2]q) return false;
		return ["input", "change"].map((kind) => node.dispatchEvent(new Event(kind)));
	})`, selector, value)
}

// lane waits for a task's lane in the timeline to have stays on just these hosts, in this order.
func (b *browser) lane(task, hosts string) {
	b.Helper()
	stays := fmt.Sprintf(`.lane[data-task=%q] .stay`, task)
	b.until(`all(%q).map((stay) => stay.title.split(",")[0]).join(" ") == %q`, stays, hosts)
}
