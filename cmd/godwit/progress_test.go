package main

import (
	"io"
	"strings"
	"testing"
)

func TestProgressBarGivesWayToOutput(t *testing.T) {
	var screen strings.Builder
	bar := &progressBar{terminal: &screen}
	bar.draw(1, 2)
	if _, err := io.WriteString(besideBar{bar, &screen}, "name? "); err != nil {
		t.Fatal(err)
	}
	bar.draw(2, 2) // It must not overwrite the unfinished line.
	half := "[" + strings.Repeat("#", 15) + strings.Repeat(" ", 15) + "]  50%"
	if want := half + "\r" + strings.Repeat(" ", len(half)) + "\rname? "; screen.String() != want {
		t.Errorf("the terminal got %q, want %q", screen.String(), want)
	}
}
