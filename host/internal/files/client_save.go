package files

import "github.com/godwit-vm/godwit/stdlib"

// saving is a task's need to have its job saved before it goes on.
type saving struct {
	// awaited says that a call has been put off for it, and saved that the save has been made.
	awaited, saved bool
	// due puts off the next change, and beforeCommands the next os.run.
	due, beforeCommands bool
}

func (c *Client) awaitSave() error {
	c.saving.awaited = true
	return stdlib.ErrLater
}

// AwaitsSave reports whether a call has been put off until the job is saved.
func (c *Client) AwaitsSave() bool { return c.saving.awaited }

// SaveBeforeChanges is for a task that has done something which repeated work might do at another moment.
func (c *Client) SaveBeforeChanges() { c.saving.due = true }

// SaveBeforeCommand reports whether the job should be saved before the task runs a
// command, which might well destroy a large file that the task has just finished reading.
func (c *Client) SaveBeforeCommand() bool { return c.saving.beforeCommands }

// Saved says that the job has been saved. The size of the task's heap stands for what that cost.
func (c *Client) Saved(heapBytes uint64) {
	// From now on, files are logged as they are whenever that is cheaper than another save.
	const least, most = 1 << 20, 64 << 20
	c.reader.limit = int64(min(max(heapBytes, least), most))
	c.saving = saving{saved: c.saving.awaited}
}
