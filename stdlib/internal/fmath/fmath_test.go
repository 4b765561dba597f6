//go:build !race

package fmath

import (
	"crypto/sha256"
	"encoding/binary"
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"testing"

	bm "github.com/godwit-vm/godwit/stdlib/internal/fmath/internal/bigmath"
)

var samples = flag.Int("samples", 800, "inputs for each function in TestAccuracy")

// ulps measures how far got is from want, in units of want's last place.
func ulps(got float64, want *big.Float) float64 {
	nearest, _ := want.Float64()
	if math.IsInf(nearest, 0) || math.IsInf(got, 0) || math.IsNaN(got) {
		if got == nearest {
			return 0
		}
		return math.Inf(1)
	}
	distance, _ := bm.Shift(bm.Sub(bm.Of(got), want), -max(want.MantExp(nil)-53, -1074)).Float64()
	return math.Abs(distance)
}

func TestAccuracy(t *testing.T) {
	const bound = 0.53
	for _, f := range functions() {
		t.Run(f.name, func(t *testing.T) {
			g := rand.NewPCG(1, 2)
			worst, misrounded := 0.0, 0
			for i := range *samples {
				x, y := f.domains[i%len(f.domains)](g)
				got := f.ours(x, y)
				distance := ulps(got, f.exact(bm.Of(x), bm.Of(y)))
				if distance > bound {
					t.Fatalf("%s(%x, %x) = %x is off by %.3f ulp", f.name, x, y, got, distance)
				}
				if distance > 0.5 {
					misrounded++
				}
				worst = max(worst, distance)
			}
			t.Logf("worst %.4f ulp, %.3f%% correctly rounded", worst, 100-100*float64(misrounded)/float64(*samples))
		})
	}
}

func TestAnglesClosestToAQuarterTurn(t *testing.T) {
	for _, x := range []float64{6381956970095103 * 0x1p797, 29 * math.Pi / 2, math.Pi, math.MaxFloat64, 1e22} {
		if d := max(ulps(Sin(x), bm.Sin(bm.Of(x))), ulps(Cos(x), bm.Cos(bm.Of(x)))); d > 0.5 {
			t.Errorf("sin or cos of %x is off by %.3f ulp", x, d)
		}
	}
}

func TestLgammaIsCloseNextToItsNegativeZeros(t *testing.T) {
	g := rand.NewPCG(7, 8)
	for i := range 100 {
		x := offset([]float64{-2.4570247382208006, -2.7476826467274127, -3.14358088834998, -3.955294284858598}[i%4], signed(sized(-50, -12)))(g)
		if miss, _ := bm.Sub(bm.Of(Lgamma(x)), bm.Lgamma(bm.Of(x))).Float64(); math.Abs(miss) > 0x1p-58 {
			t.Errorf("lgamma(%v) is off by %g", x, miss)
		}
	}
}

func TestRepresentableResultsAreExact(t *testing.T) {
	check := func(name string, x, got, want float64) {
		t.Helper()
		if got != want {
			t.Errorf("%s at %v = %v, want %v", name, x, got, want)
		}
	}
	for n := -1074; n <= 1023; n++ {
		x, power := float64(n), math.Ldexp(1, n)
		check("log2", power, Log2(power), x)
		check("2**", x, Pow(2, x), power)
		check("cbrt", x*x*x, Cbrt(x*x*x), x)
		check("**3", x, Pow(x, 3), x*x*x)
		check("**1.5", x*x, Pow(x*x, 1.5), math.Abs(x*x*x))
		check("hypot", x, Hypot(3*x, 4*x), math.Abs(5*x))
	}
	for n := -307; n <= 308; n++ {
		power, _ := strconv.ParseFloat("1e"+strconv.Itoa(n), 64)
		check("log10", power, Log10(power), float64(n))
		if -22 <= n && n <= 22 {
			check("10**", float64(n), Pow(10, float64(n)), power)
		}
	}
	for n, factorial := 1.0, 1.0; n <= 23; n, factorial = n+1, factorial*n {
		check("gamma", n, Gamma(n), factorial)
	}
}

var edges = func() []float64 {
	values := []float64{math.NaN()}
	for _, x := range []float64{0, 5e-324, minNormal, 0.5, 1, 2, 2.5, 3, 200.5, 201.5, 1000, 0x1p53 - 1, 0x1p53, 0x1p64, 1e300, math.MaxFloat64, math.Inf(1)} {
		values = append(values, x, -x)
	}
	return values
}()

// Go's functions follow C99 in where they give NaN, an infinity or a zero, and
// in the sign of each result.
func TestSpecialCases(t *testing.T) {
	if runtime.GOARCH == "s390x" {
		t.Skip("Go's own sinh overflows wrongly on s390x; the digest covers these inputs")
	}
	class := func(x float64) string {
		switch {
		case x == 0 || math.IsInf(x, 0) || math.IsNaN(x):
			return fmt.Sprint(x)
		case x < 0:
			return "negative"
		}
		return "positive"
	}
	for _, f := range functions() {
		for _, x := range edges {
			for _, y := range edges {
				got, want := f.ours(x, y), f.gos(x, y)
				switch {
				case f.name == "gamma" && math.IsInf(x, -1):
					want = math.NaN()
				case f.name == "atan2":
					want = math.Copysign(want, x) // Go loses the sign when x/y underflows
				}
				if class(got) != class(want) {
					t.Errorf("%s(%v, %v) = %v, want %v", f.name, x, y, got, want)
				}
			}
		}
	}
}

// The digest must never change: a saved task goes on with the same results on
// any CPU and in any later release.
func TestSameBitsEverywhere(t *testing.T) {
	checkDigest(t, firstFunctions(), "4fdb110323b05049a0afcbcc6a08e947fc0ae657ef9ab4b4be357a1e60257dbc")
	checkDigest(t, laterFunctions(), "35858adfdd0499122133424b08194aa627f985225e5d8817a4f3ff90c6a171fe")
}

func checkDigest(t *testing.T, functions []function, want string) {
	t.Helper()
	var results []byte
	record := func(x float64) {
		if math.IsNaN(x) {
			x = math.NaN()
		}
		results = binary.LittleEndian.AppendUint64(results, math.Float64bits(x))
	}
	for _, f := range functions {
		g := rand.NewPCG(3, 4)
		for i := range 30_000 {
			record(f.ours(f.domains[i%len(f.domains)](g)))
			record(f.ours(math.Float64frombits(g.Uint64()), math.Float64frombits(g.Uint64())))
		}
		for _, x := range edges {
			for _, y := range edges {
				record(f.ours(x, y))
			}
		}
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(results)); got != want {
		t.Errorf("digest of results = %s, want %s", got, want)
	}
}

// A fused product may change one result in millions, which sampling would miss.
func TestNothingIsFused(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("the go command is needed to read the compiled code")
	}
	fused := regexp.MustCompile(`.*\tV?FN?M(ADD|SUB).*`)
	for _, arch := range []string{"arm64", "s390x", "amd64"} {
		build := exec.Command("go", "build", "-gcflags=-S", ".")
		build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "GOAMD64=v3", "CGO_ENABLED=0")
		listing, err := build.CombinedOutput()
		if err != nil || !regexp.MustCompile(`\tF?MUL`).Match(listing) {
			t.Fatalf("no listing for %s: %v\n%s", arch, err, listing)
		}
		for _, line := range fused.FindAll(listing, -1) {
			t.Errorf("%s: %s", arch, line)
		}
	}
}

func BenchmarkBesideGo(b *testing.B) {
	for _, f := range functions() {
		var xs, ys [4096]float64
		g := rand.NewPCG(5, 6)
		for i := range xs {
			xs[i], ys[i] = f.domains[0](g)
		}
		run := func(name string, call func(x, y float64) float64) {
			b.Run(f.name+"/"+name, func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					call(xs[i%len(xs)], ys[i%len(ys)])
				}
			})
		}
		run("ours", f.ours)
		run("go", f.gos)
	}
}
