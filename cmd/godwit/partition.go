package main

import (
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/godwit-vm/godwit/host/partition"
	"github.com/godwit-vm/godwit/internal/disk"
	"github.com/godwit-vm/godwit/internal/hint"
)

func partitionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "partition GRAPH",
		Short: "Split a METIS graph over processors, so that the slowest finishes soonest",
		Example: `  godwit partition mesh.graph --parts 8 --work 10 -o mesh.part
  godwit partition mesh.graph --system machines.json --json`,
		Args: arguments(1, 1),
	}
	count := cmd.Flags().Int("parts", 0, "split over `K` equal processors")
	systemFile := cmd.Flags().String("system", "", "split over the processors in `FILE`: {\"s\": [time per work…], \"c\": [[link cost…]…]}")
	work := cmd.Flags().Float64("work", 1, "multiply the vertex weights by `W`")
	output := cmd.Flags().StringP("output", "o", "", "write each vertex's part to `FILE` (default standard output, unless --json)")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case cmd.Flags().Changed("parts") == (*systemFile != ""):
			return hint.Errorf("give either --parts or --system").Suggest("godwit partition GRAPH --parts 8")
		case !(*work > 0 && *work <= 1e15):
			return hint.Errorf("--work must be above 0 and at most 1e15, not %v", *work).Suggest("--work 10 makes a vertex cost ten times an edge")
		case sameFile(*output, args[0]) || sameFile(*output, *systemFile):
			return hint.Errorf("the output would overwrite %s", *output).Suggest("name another file with -o")
		}
		system, err := loadSystem(*systemFile, *count)
		if err != nil {
			return err
		}
		data, err := readFile(args[0])
		if err != nil {
			return err
		}
		graph, err := partition.ReadGraph(data)
		if err != nil {
			return hint.Errorf("%s: %w", args[0], err).
				Suggest("the first line is `VERTICES EDGES [FORMAT [WEIGHTS]]`, and each later one lists a vertex's neighbours, counted from 1")
		}
		graph.ScaleWork(*work)
		parts := partition.Split(graph, system)
		return reportPartition(parts, partition.Measure(graph, system, parts), *output, *asJSON)
	}
	return cmd
}

func loadSystem(path string, count int) (*partition.System, error) {
	if path == "" {
		return partition.Equal(count)
	}
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	system, err := partition.ReadSystem(data)
	if err != nil {
		return nil, hint.Errorf("%s: %w", path, err).Suggest("two processors, one half as fast, are {\"s\": [1, 2], \"c\": [[0, 10], [10, 0]]}")
	}
	return system, nil
}

// reportPartition gives standard output to the report, unless the parts need it.
func reportPartition(parts []int32, q partition.Quality, output string, asJSON bool) error {
	var lines []byte
	for _, p := range parts {
		lines = append(strconv.AppendInt(lines, int64(p), 10), '\n')
	}
	if holdsWork(output) {
		return hint.Errorf("the output could overwrite a source file or a snapshot, %s", output).Suggest("name another file with -o")
	}
	if output != "" {
		if err := disk.WriteFile(output, 0o666, lines); err != nil {
			return err
		}
	}
	summary := fmt.Sprintf("cut %.10g, time %.10g, deviation %.4g, imbalance %.4f", q.Cut, q.Time, q.Deviation, q.Imbalance)
	switch {
	case asJSON:
		return writeJSON(os.Stdout, q)
	case output != "":
		return show(summary + "\n")
	}
	notice(summary)
	return show(string(lines))
}
