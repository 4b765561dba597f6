package slurm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A job that sbatch sends to a named cluster has an empty file ID@CLUSTER beside its
// log for as long as it is queued. So any later command knows where to look for it,
// whatever flag or variable sent it there.

func (p *Pool) clusterMark(job Job) string { return filepath.Join(p.folder(), job.ID+"@"+job.Cluster) }

// marked returns the jobs that have such a file, with only their ID and Cluster.
func (p *Pool) marked() (jobs []Job) {
	files, _ := os.ReadDir(p.folder()) // With no folder there are none.
	for _, file := range files {
		if id, name, found := strings.Cut(file.Name(), "@"); found && isJobID(id) {
			jobs = append(jobs, Job{ID: id, Cluster: name})
		}
	}
	return jobs
}

// clustersOf returns each cluster that some jobs are on. The default one is "".
func clustersOf(jobs []Job) (names []string) {
	for _, job := range jobs {
		names = append(names, job.Cluster)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// clusterFlags aims a command at a cluster.
func clusterFlags(name string) []string {
	if name == "" {
		return nil
	}
	return []string{"--clusters=" + name}
}
