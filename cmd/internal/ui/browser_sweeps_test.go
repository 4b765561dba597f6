//go:build linux && amd64 && !race

package ui

import (
	"fmt"
	"os"
	"strings"
)

func sweepOfACommandIsStopped(b *browser) {
	// A deadline that is missed brings a warning that the sweep runs on.
	sweep := b.start("sweep", "n=1..=3", "--name", "grid", "--deadline", "1ms", "--", "sh", "-c", "test {n} = 1 || while test -d '"+b.folder+"'; do sleep 0.1; done")
	b.open()
	b.shows(".tiles", "1 of 3")
	b.shows(".sweep .banner", "deadline")
	b.click(`.tasks a[href="#grid/2"]`)
	b.shows(".task", "This point is a command")
	b.lacks("#migrate, #read", "")

	sweep.signal(os.Interrupt).exits(85)
	b.shows(".heading .banner", "same command")
	b.reads(badge, "stopped")
	b.lacks(".sweep .banner", "")
	b.lacks(".sweep", "running")
	b.lacks("#kill", "")
}

func everyFailureIsShown(b *browser) {
	b.write("point.gw", gate+`param n = 1
if n == 2500 { gate("end") }
return [n][if n % 200 == 7 { 1 } else { 0 }]`)
	b.start("sweep", "point.gw", "n=1..=2500", "--name", "grid")
	b.open()
	b.shows(".tiles", "2,499 of 2,500")
	var failed []string
	for n := 7; n < 2500; n += 200 {
		failed = append(failed, fmt.Sprint("n=", n))
	}
	b.click(".failures summary")
	b.reads(".failures code", strings.Join(failed, "|"))
	b.marks(".crosses", len(failed))
	b.shows(".plot footer", "13 failures")
}

// faultsOfTicks lists the labels that repeat, touch, or are cut off, and the axes that have too few.
const faultsOfTicks = `["x", "y"].flatMap((axis) => {
	const frame = document.getElementById("plot").getBoundingClientRect();
	const ticks = all("#plot .tick." + axis).map((node) => ({ text: node.textContent, box: node.getBoundingClientRect() }));
	const touch = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
	const faulty = ticks.filter((tick) => /NaN|Infinity|∞/.test(tick.text) || tick.box.left < frame.left || tick.box.right > frame.right ||
		ticks.some((other) => other != tick && (other.text == tick.text || touch(other.box, tick.box))));
	return ticks.length < 2 ? ["too few on " + axis] : faulty.map((tick) => tick.text);
})`

func ticksDifferAndFit(b *browser) {
	b.write("point.gw", gate+`param n = 1
param near = 0.0
type Found { close: float, ulps: float, offset: int, huge: float, widest: float, tiny: float, minus: float, decades: float, word: str }
if n == 5 { gate("end") }
let x = float(n)
return Found(close=1.0 + x * 1e-9, ulps=1.0 + x * 2.3e-16, offset=1_000_000_000_000 + n, huge=1e300 + x * 1e291, widest=(x - 2.5) * 1e308,
    tiny=1e-200 + x * 1e-207, minus=-123456789.0 - x * 0.001, decades=10.0 ** (x * 20.0 - 50.0), word=f"{n}WWWWWWWWWWWWWWWWWWWWWWWW")`)
	b.start("sweep", "point.gw", "n=1..=5", "near=123456.00000001,123456.00000002", "--name", "grid")
	b.open()
	b.marks(".plot .dots", 8)
	check := func(what string) {
		b.Helper()
		if faults := evaluate[[]string](b, faultsOfTicks); len(faults) > 0 {
			b.Errorf("%s: %q, among %s", what, faults, evaluate[string](b, `texts("#plot .tick")`))
		}
		if evaluate[bool](b, `new Set(all(".reading strong").map((node) => node.textContent)).size == 1`) {
			b.Errorf("%s: the highest and the lowest look alike: %s", what, evaluate[string](b, `texts(".reading")`))
		}
	}
	b.choose(".plot label:nth-child(2) select", "near")
	for _, isLog := range []bool{false, true} {
		for _, result := range []string{"word", "ulps", "offset", "huge", "widest", "tiny", "minus", "decades", "close"} {
			b.choose(".plot label:nth-child(1) select", result)
			b.reads("#plot .name", result+"|near")
			b.marks(".plot .dots", 8)
			check(fmt.Sprintf("%s, with log %v", result, isLog))
		}
		b.click("#logY")
	}
	b.reads(".reading strong", "close 1.000000004|close 1.000000001")
}

func timelineFollowsAPoint(b *browser) {
	b.host("north")
	b.write("point.gw", "param n = 1\nif n == 2 { sleep(3600) }")
	b.start("sweep", "point.gw", "n=1..=2", "--name", "grid")
	b.open()
	b.shows(".tiles", "1 of 2")
	b.lane("grid/2", "north")
	b.host("south")
	b.click(`.tasks a[href="#grid/2"]`)
	b.choose(".mover select", "south")
	b.click("#migrate")
	b.lane("grid/2", "north south")
	b.click(`[data-host="south"] button`)
	b.lane("grid/2", "north south north")
	b.lane("grid/1", "north")
}

func searchIsShown(b *browser) {
	// The worst of the four is replaced by a clone of the best. The third keeps the search from ending.
	b.write("train.gw", gate+`param rate = 1
let first = rate
for epoch in 1..=3 { task.report(float(rate * epoch)) }
if first == 30 { gate("end") }
return rate * 3`)
	b.start("sweep", "train.gw", "rate=10,20,30,40", "--minimize", "result", "--clone-every", "2", "--name", "train")
	b.open()
	b.reads(".search .figure", "30|1|1")
	b.shows(".search .tile", "rate=10")
	b.marks(".search .dots", 1)
	b.click(".paused summary")
	b.shows(".paused li", "rate=40paused80 at report 2")
	b.click(".cloned summary")
	b.shows(".cloned li", "cloned from trial 1")
	b.shows(".sweep .tile", "1 clone added")
}
