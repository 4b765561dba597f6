// Command bench measures Godwit beside Go, LuaJIT, Lua 5.4 and Python, and
// prints Markdown tables. Run it from its own folder, on a quiet machine:
//
//	go run .
//	go run . -sections speed -programs fib,nbody -runs 9
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const root = "../.." // of the repository

type section struct {
	name string
	run  func(*bench) error
}

var sections = []section{
	{"speed", (*bench).speed}, {"extra", (*bench).extra}, {"fresh", (*bench).fresh}, {"records", (*bench).records},
	{"memory", (*bench).memory}, {"checkpoint", (*bench).checkpoint}, {"update", (*bench).update},
	{"startup", (*bench).startup}, {"small-task", (*bench).smallTask}, {"scaling", (*bench).scaling},
	{"calls", (*bench).calls}, {"tasks", (*bench).tasks}, {"placement", (*bench).placement}, {"sweep", (*bench).sweep},
	{"arrays", (*bench).arrays}, {"debug", (*bench).debug}, {"heaps", (*bench).heaps},
	{"idle", (*bench).idle}, {"talk", (*bench).talk}, {"pile", (*bench).pile}, {"far", (*bench).far}, {"halo", (*bench).halo},
}

// A bench is one run of the command.
type bench struct {
	runs     int
	quick    bool
	programs []string // none means all
	hosts    []int    // the sizes of the idle clusters
	temp     string
	godwit   string
	python   string
	probe    string     // once it is built
	costs    [][]string // the rows of the last table
}

func main() {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	b := &bench{}
	chosen := flag.String("sections", strings.Join(names, ","), "what to measure")
	programs := flag.String("programs", "", "the programs for speed, extra and fresh, with commas between (default all)")
	hosts := flag.String("hosts", "4,8,16,32,64", "the sizes of the clusters for idle, with commas between")
	flag.IntVar(&b.runs, "runs", 5, "how often to run each thing; the least CPU time counts")
	flag.BoolVar(&b.quick, "quick", false, "use small sizes, to check that it all works")
	flag.StringVar(&b.godwit, "godwit", "", "the godwit `binary` (default: build it)")
	flag.StringVar(&b.python, "python", "python3", "the Python `binary` that has Dask, for halo, or NumPy, for arrays")
	flag.Parse()
	b.programs = split(*programs)
	err := errors.Join(allKnown("section", split(*chosen), names), allKnown("program", b.programs, programNames()))
	for _, size := range split(*hosts) {
		count, _ := strconv.Atoi(size) // What is no number gives 0.
		if count < 2 {
			err = fmt.Errorf("a cluster cannot have %q hosts: give numbers from 2 up, as in -hosts 4,16", size)
		}
		b.hosts = append(b.hosts, count)
	}
	if b.runs < 1 || flag.NArg() > 0 {
		err = errors.New("give only flags, and at least 1 run: see -help")
	}
	if len(programsIn(".")) == 0 {
		err = errors.New("there are no programs here: run this from examples/bench")
	}
	if err == nil {
		err = b.run(split(*chosen))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func allKnown(what string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no %s %q: choose from %s", what, name, strings.Join(known, ", "))
		}
	}
	return nil
}

func (b *bench) run(chosen []string) (err error) {
	if b.temp, err = os.MkdirTemp("", "godwit-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.temp)) }()
	if b.godwit == "" {
		if b.godwit, err = b.build("godwit", "./cmd/godwit"); err != nil {
			return err
		}
	}
	// Runs must not meet the user's own hosts.
	if err := os.Setenv("GODWIT_HOME", filepath.Join(b.temp, "home")); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, %s. Each time is the least CPU time (user and system) of %d interleaved runs.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), b.runs)
	for _, s := range sections {
		if slices.Contains(chosen, s.name) {
			if err := s.run(b); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	printTable([]string{"cost", "measured", "against", "ratio"}, b.costs)
	return nil
}

// build compiles a package or a file of the repository, and returns the binary.
func (b *bench) build(name, source string) (string, error) { return b.buildIn(root, name, source) }

func (b *bench) buildIn(module, name, source string) (string, error) {
	return b.compile(module, name, source, "build")
}

func (b *bench) compile(module, name, source string, verb ...string) (string, error) {
	binary := filepath.Join(b.temp, name)
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	cmd := exec.Command("go", append(verb, "-o", binary, source)...)
	cmd.Dir, cmd.Env = module, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build %s: %w\n%s", source, err, out)
	}
	return binary, nil
}

func printTable(head []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Printf("\n| %s |\n| --- |%s\n", strings.Join(head, " | "), strings.Repeat(" ---: |", len(head)-1))
	for _, row := range rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
}
