// Package pythontest lets tests compare results with those of Python 3.
package pythontest

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
)

// Refused is the result of a case on which Python raises an exception.
const Refused = "<refused>"

const script = `
import json, struct, sys
def bits(x): return "nan" if x != x else struct.pack(">d", x).hex()
f = eval(sys.argv[1])
def run(args):
    try: return str(f(*args))
    except (ValueError, OverflowError, TypeError): return "` + Refused + `"
json.dump([run(args) for args in json.loads(sys.stdin.buffer.read())], sys.stdout)
`

// Compare calls a Python lambda and ours on each list of arguments, and fails
// where they differ. An error from ours must match an exception. The lambda
// may use bits(x), which gives a float's bits in hex.
func Compare(t *testing.T, lambda string, cases [][]string, ours func(args []string) (string, error)) {
	t.Helper()
	if exec.Command("python3", "-c", "import sys; assert sys.version_info >= (3, 11)").Run() != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal("python3 3.11 or later is needed")
		}
		t.Skip("install python3 3.11 or later to compare with it")
	}
	input, err := json.Marshal(cases)
	if err != nil {
		t.Fatal(err)
	}
	python := exec.Command("python3", "-c", script, lambda)
	python.Stdin, python.Stderr = bytes.NewReader(input), os.Stderr
	output, err := python.Output()
	var wants []string
	if err == nil {
		err = json.Unmarshal(output, &wants)
	}
	if err != nil || len(wants) != len(cases) {
		t.Fatalf("python3 gave %d results for %d cases: %v", len(wants), len(cases), err)
	}
	failures := 0
	for i, args := range cases {
		got, err := ours(args)
		if err != nil {
			got = Refused
		}
		if got != wants[i] {
			t.Errorf("%q gives %q (error %v), and in Python %q", args, got, err, wants[i])
			if failures++; failures == 10 {
				t.FailNow()
			}
		}
	}
}
