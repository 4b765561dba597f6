//go:build linux && amd64 && !race

package ui

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
)

// TestInChromium has one browser for all, and a new cluster for each. With -artifacts, each leaves a screenshot.
func TestInChromium(t *testing.T) {
	inCI := os.Getenv("CI") == "true"
	chromium, err := exec.LookPath("chromium")
	if err != nil && !inCI {
		t.Skip("chromium is not on the path")
	}
	must(t, err)
	godwit := filepath.Join(t.TempDir(), "godwit")
	if output, err := exec.Command("go", "build", "-o", godwit, "../../godwit").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	tab := startChromium(t, chromium)

	const quick, slow = false, true
	for _, c := range []struct {
		name   string
		isSlow bool
		play   func(*browser)
	}{
		{"a job that failed unwatched", quick, jobFailsUnwatched},
		{"a detached job that failed unwatched", slow, detachedJobFailsUnwatched},
		{"ended tasks", quick, endedTasksAreFound},
		{"double clicks", quick, doubleClicksActOnce},
		{"a kill of a name that has passed on", quick, killSparesANewRun},
		{"progress", slow, progressFallsOnlyWithAReason},
		{"redrawn lines", quick, outputIsShownAsByATerminal},
		{"the timeline through a drain", slow, timelineOutlastsADrain},
		{"the timeline of a moved point", slow, timelineFollowsAPoint},
		{"a stopped sweep of a command", quick, sweepOfACommandIsStopped},
		{"failures in a large sweep", slow, everyFailureIsShown},
		{"ticks", slow, ticksDifferAndFit},
		{"a search", slow, searchIsShown},
		{"a forwarded port", slow, pageWorksThroughAForwardedPort},
		{"a home on another machine", slow, homeIsAnotherMachine},
		{"a tour", slow, tour},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.isSlow && !inCI && os.Getenv("GODWIT_SLOW") != "1" {
				t.Skip("set GODWIT_SLOW=1 to run the slow tests in a browser")
			}
			b := &browser{machine: newMachine(t, godwit), tab: tab}
			defer b.leave()
			c.play(b)
			b.until(`problems.length == 0 && !document.getElementById("made") && !document.title.includes("made")`)
			b.until(`performance.getEntriesByType("resource").every((entry) => entry.name.startsWith(location.origin))`)
		})
	}
}

func startChromium(t *testing.T, path string) (tab context.Context) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1360, 1400), chromedp.WSURLReadTimeout(testPatience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Getuid() == 0))
	ctx, end := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(end)
	tab, end = chromedp.NewContext(ctx)
	t.Cleanup(end)
	must(t, chromedp.Do(tab, chromedp.Navigate("about:blank")))
	return tab
}
