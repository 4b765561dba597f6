package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/godwit-vm/godwit/host/cluster"
	"github.com/godwit-vm/godwit/internal/hint"
	"github.com/godwit-vm/godwit/internal/machine"
)

// ownerFlag is how a run starts its --local-hosts.
const ownerFlag = "owner"

func hostCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "host --name NAME",
		Short: "Offer this machine as a place for tasks to run",
		Long:  "Run the tasks that are moved here. On SIGTERM, SIGUSR1 or Ctrl-C, hand them over and stop.",
		Example: `  godwit host --name north
  godwit host --name pi4 --listen 0.0.0.0:7700 --share data=/srv/data --label attic`,
		Args: arguments(0, 0),
	}
	var options cluster.HostOptions
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVar(&options.Name, "name", "", "the `NAME` that tasks are moved to")
	set.StringVar(&options.Listen, "listen", "", "the UDP `ADDRESS`; port 0 picks a free one (default loopback, until another machine is known)")
	set.StringSliceVar(&options.Peers, "peer", nil, "meet the host at `ADDRESS`; one is enough, and it is remembered")
	set.StringVar(&options.Advertise, "advertise", "", "the `ADDRESS` at which others reach this host, if its port is forwarded")
	offer := addOfferFlags(set)
	set.BoolVar(&options.WhenIdle, "when-idle", false, "take work only while the machine's own users leave it idle, and hand it back when they return")
	set.StringVar(&options.Metrics, "metrics", "", "serve Prometheus at http://`ADDRESS`/metrics")
	set.StringVar(&options.Owner, ownerFlag, "", "serve only this run, and stop when standard input ends")
	set.Lookup(ownerFlag).Hidden = true
	cmd.RunE = func(*cobra.Command, []string) (err error) {
		if options.Name == "" {
			return hint.Errorf("the host needs a name").Suggest("for example, `godwit host --name north`")
		}
		options.Offer, err = offer.parse()
		if err != nil {
			return err
		}
		machine.Dedicated.Store(true)
		ctx, stop := context.WithCancel(untilSignal())
		defer stop()
		if options.Owner != "" {
			go func() {
				_, _ = io.Copy(io.Discard, os.Stdin) // An error ends the input too.
				stop()
			}()
		}
		options.Notice = func(text string) { fmt.Fprintln(os.Stderr, printable(text)) }
		return cluster.Default().Serve(ctx, options)
	}
	return cmd
}

// offerFlags say what a host offers.
type offerFlags struct {
	set               *pflag.FlagSet
	offer             cluster.Offer
	memory            string
	resources, shares []string
	periods           []string
}

func addOfferFlags(set *pflag.FlagSet) *offerFlags {
	f := &offerFlags{set: set}
	set.IntVar(&f.offer.Cores, "cores", 0, "use `N` cores (default all)")
	set.StringVar(&f.memory, "memory", "", "offer `SIZE` of memory, such as 8GiB (default all)")
	set.StringSliceVar(&f.offer.Labels, "label", nil, "a `LABEL` for host.labelled to find")
	set.StringSliceVar(&f.resources, "resource", nil, "offer `NAME=COUNT` of something, such as licence=2")
	set.Float64Var(&f.offer.Price, "price", 0, "the `COST` of a core for a second")
	set.StringArrayVar(&f.periods, "price-at", nil, "another price for a part of each day, given as `FROM-UNTIL=COST`, such as 22:00-06:00=0.005")
	set.Float64Var(&f.offer.BusyPrice, "price-busy", 0, "add up to `COST` to the price, by the share of the cores that others use")
	set.StringArrayVar(&f.shares, "share", nil, "let tasks read a folder as @NAME/, given as `NAME=DIR`; NAME=DIR:rw lets them write")
	set.StringSliceVar(&f.offer.Allow, "allow", nil, "let visiting tasks use any of `exec,net,env`")
	return f
}

func (f *offerFlags) parse() (cluster.Offer, error) {
	offer := f.offer
	invalid := func(flag, value, advice string) (cluster.Offer, error) {
		return offer, hint.Errorf("invalid value %q for --%s", value, flag).Suggest("%s", advice)
	}
	if f.set.Changed("cores") && offer.Cores < 1 {
		return invalid("cores", strconv.Itoa(offer.Cores), "give at least 1")
	}
	offer.Memory, _ = humanize.ParseBytes(f.memory)
	if f.set.Changed("memory") && offer.Memory == 0 {
		return invalid("memory", f.memory, "write a size such as 512MiB or 2GB")
	}
	offer.Resources, offer.Shares = map[string]int{}, map[string]cluster.Share{}
	for _, resource := range f.resources {
		name, text, _ := strings.Cut(resource, "=")
		count, err := strconv.Atoi(text)
		if _, twice := offer.Resources[name]; err != nil || twice {
			return invalid("resource", resource, "write NAME=COUNT, such as licence=2, once for each name")
		}
		offer.Resources[name] = count
	}
	for _, share := range f.shares {
		name, folder, _ := strings.Cut(share, "=")
		folder, writable := strings.CutSuffix(folder, ":rw")
		if !writable {
			folder = strings.TrimSuffix(folder, ":ro")
		}
		// A shell leaves a tilde alone after "=".
		if home, err := os.UserHomeDir(); err == nil && (folder == "~" || strings.HasPrefix(folder, "~/")) {
			folder = filepath.Join(home, folder[1:])
		}
		if _, twice := offer.Shares[name]; folder == "" || twice {
			return invalid("share", share, "write NAME=DIR or NAME=DIR:rw, once for each name")
		}
		offer.Shares[name] = cluster.Share{Folder: folder, Writable: writable}
	}
	for _, text := range f.periods {
		period, ok := parsePricePeriod(text)
		if !ok {
			return invalid("price-at", text, "write FROM-UNTIL=COST with a 24-hour clock, such as 22:00-06:00=0.005")
		}
		offer.PricePeriods = append(offer.PricePeriods, period)
	}
	return offer, nil
}

func parsePricePeriod(text string) (_ cluster.PricePeriod, ok bool) {
	times, cost, _ := strings.Cut(text, "=")
	start, end, _ := strings.Cut(times, "-")
	from, fromOK := parseClock(start)
	until, untilOK := parseClock(end)
	price, err := strconv.ParseFloat(cost, 64)
	return cluster.PricePeriod{From: from, Until: until, Price: price}, fromOK && untilOK && err == nil
}

func parseClock(text string) (sinceMidnight time.Duration, ok bool) {
	if text == "24:00" {
		return 24 * time.Hour, true
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Sub(t.Truncate(24 * time.Hour)), true
		}
	}
	return 0, false
}

func hostsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "hosts",
		Short:   "List the hosts",
		Example: "  godwit hosts --json",
		Args:    arguments(0, 0),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hosts, err := cluster.Default().Hosts(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return writeJSON(os.Stdout, hosts)
		case len(hosts) == 0:
			notice("no host is running; start one with `godwit host --name NAME`")
			return nil
		}
		var t table
		t.row("NAME", "ADDRESS", "STATE", "PLATFORM", "CORES", "TASKS", "LOAD", "FREE", "OFFERS")
		for _, h := range hosts {
			if h.OS == "" { // It did not answer.
				t.row(h.Name, h.Address, h.State, "", "", "", "", "", "")
				continue
			}
			t.row(h.Name, h.Address, h.State, h.OS+"/"+h.Arch, h.Cores, h.Tasks, fmt.Sprintf("%.2f", h.Load), humanize.IBytes(h.MemoryFree), offers(h))
		}
		return show(t.String())
	}
	return cmd
}

func offers(h cluster.HostStatus) string {
	var words []string
	for _, share := range h.Shares {
		words = append(words, "@"+share)
	}
	for name, count := range h.Resources {
		words = append(words, fmt.Sprintf("%s=%d", name, count))
	}
	slices.Sort(words)
	if len(h.Allow) > 0 {
		words = append(words, "allow:"+strings.Join(h.Allow, ","))
	}
	if h.Price > 0 {
		words = append(words, fmt.Sprintf("price:%g", h.Price))
	}
	return strings.Join(slices.Concat(h.Labels, words), " ")
}
