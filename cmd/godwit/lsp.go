package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/godwit-vm/godwit/cmd/internal/lsp"
)

func lspCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "lsp",
		Short:   "Serve an editor, by the language server protocol on standard input and output",
		Example: "  godwit lsp     # the command to give your editor for .gw files",
		Args:    arguments(0, 0),
	}
	cmd.Flags().Bool("stdio", true, "has no effect; some editors always pass it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			notice("this command is for an editor to start, and now waits for one; Ctrl-C ends it")
		}
		options := lsp.Options{Version: release(), Log: os.Stderr}
		if cache, err := os.UserCacheDir(); err == nil {
			options.Cache = filepath.Join(cache, "godwit")
		}
		err := lsp.Serve(cmd.Context(), struct {
			io.ReadCloser
			io.Writer
		}{os.Stdin, os.Stdout}, options)
		if errors.Is(err, lsp.ErrNoShutdown) {
			return quietExit(exitFailed) // As the protocol asks.
		}
		return err
	}
	return cmd
}
