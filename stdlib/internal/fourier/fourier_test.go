package fourier

import (
	"math"
	"os"
	"os/exec"
	"regexp"
	"testing"
)

// The transforms themselves are compared with NumPy's in internal/numpytest.

func TestCacheOfRootsIsBounded(t *testing.T) {
	for n := MaxLength; n > MaxLength-6; n-- {
		rootsOf(n)
		held := 0
		for _, table := range cache.tables {
			held += len(table)
		}
		if held < n || held > maxCachedRoots {
			t.Fatalf("after a length of %d, the cache holds %d roots", n, held)
		}
	}
}

func TestCircleIsAsGoodAsSingleRoots(t *testing.T) {
	for _, n := range []int64{2, 6, 4100, 1 << 20, 15 << 27, MaxLength * MaxLength} {
		c := newCircle(n)
		for k := int64(0); k < n; k += n/997 + 1 {
			miss := minus(c.root(k), root(k, n))
			if math.Hypot(real(miss), imag(miss)) > 0x1p-51 {
				t.Fatalf("root %d of %d is off by %v", k, n, miss)
			}
		}
	}
}

// A fused product may change one result in millions, which sampling would miss.
func TestNothingIsFused(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("the go command is needed to read the compiled code")
	}
	fused := regexp.MustCompile(`.*\tV?FN?M(ADD|SUB).*`)
	for _, arch := range []string{"arm64", "s390x"} {
		build := exec.Command("go", "build", "-gcflags=-S", ".")
		build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0")
		listing, err := build.CombinedOutput()
		if err != nil || !regexp.MustCompile(`\tFMUL`).Match(listing) {
			t.Fatalf("no listing for %s: %v\n%s", arch, err, listing)
		}
		for _, line := range fused.FindAll(listing, -1) {
			t.Errorf("%s: %s", arch, line)
		}
	}
}
