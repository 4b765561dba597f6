package main

import (
	"os"

	"golang.org/x/sys/windows"
)

// prepareConsole has the console obey the codes for colour and for redrawing a line.
func prepareConsole() {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		var mode uint32
		if console := windows.Handle(stream.Fd()); windows.GetConsoleMode(console, &mode) == nil {
			_ = windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) // An old console shows the codes.
		}
	}
}
