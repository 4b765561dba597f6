package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
)

// longestTicket is far more than a ticket needs.
const longestTicket = 16 << 10

func inviteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print a ticket that lets another machine join",
		Long:  "Print a ticket that works once, for ten minutes. Whoever uses it becomes a full member.",
		Example: `  godwit invite | ssh pi4 godwit join
  godwit invite --address desk.example.org:7700`,
		Args: arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	address := cmd.Flags().String("address", "", "the `ADDRESS` at which the newcomer reaches the host (default the host's own)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		invitation, err := cluster.Default().Invite(cmd.Context(), *address)
		if err != nil {
			return err
		}
		if invitation.ThisMachineOnly && *address == "" {
			notice(hint.Join("the host listens on loopback, so this ticket works only on this machine", "for others, start it with --listen 0.0.0.0:7700"))
		}
		if *asJSON {
			return writeJSON(os.Stdout, invitation)
		}
		if term.IsTerminal(int(os.Stdout.Fd())) {
			notice("run `godwit join` on the other machine and paste this; it works once, for ten minutes")
		}
		return show(invitation.Ticket + "\n")
	}
	return cmd
}

func joinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "join",
		Short:   "Join a cluster with a ticket from standard input",
		Example: "  ssh desk godwit invite | godwit join",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return hint.Errorf("the ticket is read from standard input, since other users can see a command's arguments").Suggest("run `godwit join`, and paste it")
			}
			return nil
		},
	}
	asJSON := jsonFlag(cmd)
	name := cmd.Flags().String("name", "", "the `NAME` of this member (default the machine's)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ticket, err := readTicket()
		if err != nil {
			return err
		}
		joined, err := cluster.Default().Join(cmd.Context(), ticket, *name)
		if err != nil {
			return err
		}
		if joined.Restart {
			notice("the old key was revoked, so this member has a new one; restart its hosts")
		}
		if *asJSON {
			return writeJSON(os.Stdout, joined)
		}
		return show(printable(fmt.Sprintf("joined as %s (%s)\n", joined.Member.Name, joined.Member.Key)))
	}
	return cmd
}

// readTicket takes one line from a terminal, and all of a pipe, which may have wrapped it.
func readTicket() (string, error) {
	input := io.LimitReader(os.Stdin, longestTicket)
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		text, err := io.ReadAll(input)
		return string(text), err
	}
	fmt.Fprint(os.Stderr, "ticket: ")
	lines := bufio.NewScanner(input)
	lines.Scan()
	return lines.Text(), lines.Err()
}

func membersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "members",
		Short:   "List who is trusted",
		Example: "  godwit members --json",
		Args:    arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		members, err := cluster.Default().Members()
		switch {
		case err != nil:
			return err
		case *asJSON:
			return writeJSON(os.Stdout, members)
		}
		var t table
		t.row("NAME", "KEY", "STATE", "HOSTS")
		for _, m := range members {
			state := "trusted"
			if m.Revoked {
				state = "revoked"
			} else if m.Self {
				state = "this one"
			}
			t.row(m.Name, m.Key, state, strings.Join(m.Hosts, " "))
		}
		return show(t.String())
	}
	return cmd
}

func revokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke MEMBER",
		Short: "Cut a member off from the cluster",
		Long: "Cut a member off for good, open connections too.\n" +
			"MEMBER is its name, the start of its key, or the name of one of its hosts.",
		Example: "  godwit revoke pi4",
		Args:    arguments(1, 1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		revoked, err := cluster.Default().Revoke(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if len(revoked.Untold) > 0 {
			notice("could not reach " + strings.Join(revoked.Untold, ", ") + "; each hears of it from the first member that it talks to")
		}
		if *asJSON {
			return writeJSON(os.Stdout, revoked)
		}
		return show(printable(fmt.Sprintf("revoked %s (%s)\n", revoked.Member.Name, revoked.Member.Key)))
	}
	return cmd
}
