package files

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/godwit-vm/godwit/host/internal/replay"
)

// A home is a folder with a server that can be killed.
type home struct {
	*testing.T
	folder, journal string
	server          *Server
	lenient         bool
	trips           int
	// saved is the job's last save, and logs what its journal had after that.
	saved Start
	logs  map[string][]byte
	// aborted is why a task has ended the job, if one has.
	aborted string
}

func newHome(t *testing.T, journaled bool) *home {
	h := &home{T: t, folder: t.TempDir(), saved: Start{Tasks: map[string]Saved{"": {}}}}
	if journaled {
		h.journal = filepath.Join(t.TempDir(), "job.files")
	}
	h.check(h.restart())
	t.Cleanup(func() { h.server.Close(true) })
	return h
}

func (h *home) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *home) restart() error {
	h.server.Close(true)
	h.server = At(NewLocal(Anywhere(h.folder)), h.lenient).Home
	h.saved.Journal = h.journal
	past, err := h.server.Resume(h.saved)
	h.logs = past.Logs
	return err
}

// save takes a snapshot of a job whose main task has this client.
func (h *home) save(c *Client) {
	h.check(c.Flush(true))
	task := c.task.(*testTask)
	task.SendLog()
	tasks := map[string]Saved{"": {Notes: c.Notes(), LogEnd: task.logged}}
	parts := [][]byte{tasks[""].Notes}
	h.saved = Start{Snapshot: Digest(parts...), Tasks: tasks, Stamps: h.server.Stamps(tasks)}
	h.check(h.server.Save(parts, tasks, func() error { return nil }))
}

// A testTask has its home for a keeper.
type testTask struct {
	*home
	id     string
	log    replay.Log
	logged uint64
}

func (t *testTask) ID() string       { return t.id }
func (t *testTask) Log() *replay.Log { return &t.log }
func (t *testTask) Mirrored() bool   { return false }
func (t *testTask) MayWait() bool    { return t.journal != "" }
func (t *testTask) Abort(why error)  { t.aborted = why.Error() }

func (t *testTask) SendLog() {
	log := t.log.Take()
	t.server.Logged(replay.Part{Task: t.id, At: t.logged, Data: log})
	t.logged += uint64(len(log))
}

func (t *testTask) Commit() error {
	t.SendLog()
	return t.server.Commit()
}

func (t *testTask) AskHome(request []byte) ([]byte, error) {
	t.trips++
	t.SendLog()
	return t.server.Serve(request), nil
}

// client starts a task from the last save, with what the journal has of its log.
func (h *home) client(task string, notes []byte, away bool) *Client {
	place := Place{Home: h.server}
	if away {
		place = Place{Away: true}
	}
	return h.clientAt(place, task, notes)
}

func (h *home) clientAt(place Place, task string, notes []byte) *Client {
	log := slices.Clone(h.logs[task])
	logged := h.saved.Tasks[task].LogEnd + uint64(len(log))
	return NewClient(place, &testTask{h, task, replay.New(log, place.Away || h.journal != ""), logged}, notes)
}

func (h *home) goOn() *Client { return h.client("", h.saved.Tasks[""].Notes, false) }

func (h *home) path(name string) string { return filepath.Join(h.folder, name) }

func (h *home) write(name, text string) { h.check(os.WriteFile(h.path(name), []byte(text), 0o600)) }

func (h *home) expect(name, want string) {
	h.Helper()
	h.check(h.server.files.Flush(false))
	if got, _ := os.ReadFile(h.path(name)); string(got) != want {
		h.Errorf("%s holds %.200q, not %.200q", name, got, want)
	}
}

func put(c *Client, name, text string) error {
	return errors.Join(c.Create(name), c.WriteAt(name, []byte(text), 0), c.Close(name))
}

func add(c *Client, name, text string) error {
	return errors.Join(c.Append(name, []byte(text)), c.Close(name))
}

// get reads a whole file, as one call of a program would.
func get(c *Client, name string) (text string, err error) {
	c.Begin(true)
	defer c.End()
	if _, err := c.Stat(name); err != nil {
		return "", err
	}
	block := make([]byte, 100_000)
	for {
		n, err := c.ReadAt(name, block, int64(len(text)))
		if n == 0 || err != nil {
			return text, errors.Join(err, c.Close(name))
		}
		text += string(block[:n])
	}
}
