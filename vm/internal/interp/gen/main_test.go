package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTheLoopIsUpToDate(t *testing.T) {
	want, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile("../run.go")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(bytes.ReplaceAll(got, []byte("\r\n"), []byte("\n")), want) {
		t.Error("run.go is not what the generator writes: run `go run ./gen` in its folder")
	}
}
