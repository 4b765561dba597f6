package slurm

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-vm/godwit/internal/waiting"
)

// A State is how far a job has come.
type State string

// The states. Only the first three are in Slurm's queue.
const (
	Pending  State = "pending"
	Running  State = "running"
	Stopping State = "stopping"
	Failed   State = "failed" // It left the queue, and its host never served.
	Kept     State = "kept"   // It left the queue, and its host's store holds detached jobs.
)

// logLife is how long a log outlasts its job.
const logLife = 7 * 24 * time.Hour

// A Job is a Slurm job that runs one host.
type Job struct {
	ID    string `json:"id"`
	Host  string `json:"host"`
	State State  `json:"state"`
	Node  string `json:"node"`
	Cores int    `json:"cores"`
	// SecondsLeft is until its time limit, or 0 if it has none.
	SecondsLeft int64 `json:"seconds_left"`
	// Reason says why it is pending, failed or kept.
	Reason string `json:"reason"`
	Log    string `json:"log"`
	// Cluster is the one that sbatch named for it, if that named one.
	Cluster string `json:"cluster,omitempty"`
}

// queued reports whether Slurm still has the job.
func (j Job) queued() bool { return j.State != Failed && j.State != Kept }

// Status lists the pool's jobs, oldest first: those in the queue, and those that
// have left it and need attention. It forgets the hosts of the others.
func (p *Pool) Status(ctx context.Context) ([]Job, error) {
	// In this order, a job that is submitted meanwhile is not taken for one that has ended.
	logs, _ := os.ReadDir(p.folder()) // With no folder there are none.
	jobs, err := p.queue(ctx)
	if err != nil {
		return nil, err
	}
	for _, log := range logs {
		id, isLog := strings.CutSuffix(log.Name(), ".log")
		if isLog && isJobID(id) && !slices.ContainsFunc(jobs, func(j Job) bool { return j.ID == id }) {
			if job, notable := p.settle(id); notable {
				jobs = append(jobs, job)
			}
		}
	}
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Or(len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID)) })
	return jobs, nil
}

// settle tidies up after a job that has left the queue, and reports whether the user should hear of it.
func (p *Pool) settle(id string) (job Job, notable bool) {
	job = Job{ID: id, Host: hostName(id), State: Failed, Log: p.log(id)}
	kept, err := p.cluster.Forget(job.Host)
	if err != nil { // It is running by other means, or is tried again next time.
		return job, false
	} else if len(kept) > 0 {
		job.State, job.Reason = Kept, fmt.Sprintf("it has %s on disk: start `godwit host --name %s` on any machine", strings.Join(kept, ", "), job.Host)
		return job, true
	}
	start, err := startOf(job.Log)
	if err != nil {
		return job, false
	}
	if info, err := os.Stat(job.Log); err == nil && time.Since(info.ModTime()) > logLife {
		_ = os.Remove(job.Log) // Or the next time.
		return job, false
	}
	job.Reason, _, _ = strings.Cut(start, "\n")
	job.Reason = cmp.Or(job.Reason, "it wrote nothing: it was cancelled in the queue, or its node cannot see GODWIT_HOME")
	return job, !strings.Contains(start, "listening on ")
}

// startOf returns as much of a log as says whether its host got going.
func startOf(path string) (string, error) {
	log, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer log.Close() //nolint:errcheck // It was only read.
	start, err := io.ReadAll(io.LimitReader(log, 4096))
	return string(start), err
}

// rowMark begins each of squeue's rows, since the command in it may hold line breaks.
const rowMark = "\ngodwit|"

// revoked is the reason of a federated job's copy on a cluster that does not run it.
const revoked = "revoked"

// queue asks the named clusters that have jobs of the pool, and then the default one with its federation.
func (p *Pool) queue(ctx context.Context) ([]Job, error) {
	jobs, marked := []Job{}, p.marked()
	for _, name := range append(clustersOf(marked), "") {
		where := clusterFlags(name)
		if name == "" {
			where = []string{"--federation"}
		}
		output, err := call(ctx, "squeue", append(where, "--all", "--noheader", "--user="+strconv.Itoa(os.Getuid()), "--format="+rowMark[1:]+"%i|%T|%N|%C|%L|%r|%o")...)
		if err != nil {
			return nil, err
		}
		for _, job := range p.parseQueue(output) {
			job.Cluster = name
			if i := slices.IndexFunc(jobs, job.hasSameID); i < 0 {
				jobs = append(jobs, job)
			} else if jobs[i].Reason == revoked {
				jobs[i] = job
			}
		}
	}
	for _, job := range marked {
		if !slices.ContainsFunc(jobs, job.hasSameID) {
			_ = os.Remove(p.clusterMark(job)) // If it stays, that cluster is asked once more.
		}
	}
	return jobs, nil
}

func (j Job) hasSameID(other Job) bool { return j.ID == other.ID }

func (p *Pool) parseQueue(output string) []Job {
	jobs, script := []Job{}, filepath.Base(p.script())
	for row := range strings.SplitSeq("\n"+output, rowMark) {
		cells := strings.SplitN(row, "|", 7)
		if len(cells) < 7 || !isJobID(cells[0]) || !strings.Contains(cells[6], "/"+script) {
			continue
		}
		job := Job{ID: cells[0], Host: hostName(cells[0]), State: Pending, Node: cells[2], Log: p.log(cells[0])}
		job.Cores, _ = strconv.Atoi(cells[3])
		if left, limited := parseTime(cells[4]); limited {
			job.SecondsLeft = int64(left.Seconds())
		}
		switch cells[1] {
		case "RUNNING":
			job.State = Running
		case "COMPLETING", "STAGE_OUT":
			job.State = Stopping
		case "PENDING":
			job.Reason = strings.TrimPrefix(cells[5], "None")
		default: // Such as CONFIGURING or SUSPENDED: it may yet serve.
			job.Reason = strings.ToLower(cells[1])
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// parseTime reads squeue's [[days-]hours:]minutes:seconds, and reports false for words such as UNLIMITED.
func parseTime(text string) (time.Duration, bool) {
	units := []time.Duration{time.Second, time.Minute, time.Hour, 24 * time.Hour}
	parts := strings.Split(strings.Replace(strings.TrimSpace(text), "-", ":", 1), ":")
	if len(parts) < 2 || len(parts) > len(units) {
		return 0, false
	}
	var total time.Duration
	for i, part := range parts {
		count, err := strconv.ParseUint(part, 10, 16)
		if err != nil {
			return 0, false
		}
		total += time.Duration(count) * units[len(parts)-1-i]
	}
	return total, true
}

// cancelByID ends those of the pool's jobs that have the given ids, and returns
// without waiting. Each host hands its tasks over first.
func (p *Pool) cancelByID(ctx context.Context, ids ...string) error {
	jobs, err := p.queue(ctx)
	if err != nil {
		return err
	}
	return p.cancel(ctx, slices.DeleteFunc(jobs, func(j Job) bool { return !slices.Contains(ids, j.ID) }))
}

func (p *Pool) cancel(ctx context.Context, jobs []Job) error {
	// Those that wait go first, or they would start on the nodes that the others leave.
	for _, state := range []State{Pending, Running} {
		for _, name := range clustersOf(jobs) {
			var ids []string
			for _, job := range jobs {
				if job.State == state && job.Cluster == name {
					ids = append(ids, job.ID)
				}
			}
			if err := p.cancelOn(ctx, name, ids); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Pool) cancelOn(ctx context.Context, cluster string, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	if _, err := call(ctx, "scancel", slices.Concat(clusterFlags(cluster), []string{"--quiet"}, ids)...); err != nil {
		return err
	}
	for _, id := range ids {
		if info, err := os.Stat(p.log(id)); err == nil && info.Size() == 0 {
			_ = os.Remove(p.log(id)) // If it stays, the job is shown as failed.
		}
	}
	return nil
}

// Down ends all the pool's jobs and no others, and returns them once they have left
// the queue. It also clears the failed ones from Status. Unless progress is nil, it
// is told how many are left whenever that changes.
func (p *Pool) Down(ctx context.Context, progress func(left int)) (ended []Job, err error) {
	ended = []Job{}
	for pause, before := time.Second, 0; ; pause = min(2*pause, askEvery) {
		jobs, err := p.Status(ctx)
		if err != nil {
			return ended, err
		}
		var queued []Job
		for _, job := range jobs {
			if job.State == Failed {
				_ = os.Remove(job.Log) // If it stays, it is shown again.
			} else if job.queued() {
				queued = append(queued, job)
				if !slices.ContainsFunc(ended, job.hasSameID) {
					ended = append(ended, job)
				}
			}
		}
		if len(queued) == 0 {
			return ended, nil
		}
		if err := p.cancel(ctx, queued); err != nil {
			return ended, err
		}
		if progress != nil && len(queued) != before {
			progress(len(queued))
		}
		before = len(queued)
		if !waiting.Pause(ctx, pause) {
			return ended, ctx.Err()
		}
	}
}
