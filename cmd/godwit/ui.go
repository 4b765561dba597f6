package main

import (
	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/cmd/internal/ui"
	"github.com/godwit-vm/godwit/host/cluster"
)

func uiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Watch and steer hosts, jobs and sweeps in a browser",
		Long:  "Serve a live page on loopback until Ctrl-C, and print its link. Whoever has the link can move and kill your jobs.",
		Example: `  godwit ui
  godwit ui --listen 127.0.0.1:7800     # then, from a laptop: ssh -L 7800:127.0.0.1:7800 desk`,
		Args: arguments(0, 0),
	}
	address := cmd.Flags().String("listen", "127.0.0.1:0", "the TCP `ADDRESS`, which must be on loopback; port 0 picks a free one")
	cmd.RunE = func(*cobra.Command, []string) error {
		ctx := untilSignal()
		page, err := ui.Listen(cluster.Default(), *address)
		if err != nil {
			return err
		}
		if err := show(page.Link() + "\n"); err != nil {
			return err
		}
		notice("open that link in a browser; Ctrl-C stops the page, and leaves the jobs running")
		return page.Serve(ctx)
	}
	return cmd
}
