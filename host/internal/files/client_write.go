package files

import "math"

// WriteAt implements stdlib.Files.
func (c *Client) WriteAt(path string, data []byte, offset int64) error {
	to, there, err := c.route(path)
	if err == nil {
		err = c.claim(to, there, offset, len(data))
	}
	// A large write goes in parts.
	for err == nil && len(data) > 0 {
		part := data[:min(len(data), largestRead)]
		err = c.write(to, path, write{there, offset, part})
		data, offset = data[len(part):], offset+int64(len(part))
	}
	return err
}

// Append implements stdlib.Files. It goes whole, so that nothing comes between its parts.
func (c *Client) Append(path string, data []byte) error {
	if len(data) == 0 { // It opens the file, and must fail now if it is to fail.
		_, err := c.call(verbTouch, path)
		return err
	}
	to, there, err := c.route(path)
	if err != nil {
		return err
	}
	if to.ends[there] == nil {
		to.ends[there] = new(int64(unclaimed))
	}
	return c.write(to, path, write{there, atEnd, data})
}

// Two values of channel.ends: for a file whose size is not known, and one that may be overwritten anywhere.
const (
	unclaimed = math.MaxInt64
	claimed   = -1
)

// claim asks the server before a write that may destroy what the file holds.
// It is not logged, since the program cannot tell.
func (c *Client) claim(to *channel, path string, offset int64, size int) error {
	end := to.ends[path]
	if end == nil || offset < *end {
		r, err := c.send(to, op{verb: verbClaim, path: path, offset: offset}, false)
		if err != nil {
			return err
		}
		end = new(r.info.Size)
		to.ends[path] = end
		if offset < r.info.Size {
			*end = claimed
		}
	}
	if *end != claimed {
		*end = offset + int64(size)
	}
	return nil
}

// write takes one write or append. The program hears of a failure only at a point
// that its own calls decide, so that repeated work hears of it there too.
func (c *Client) write(to *channel, path string, w write) error {
	if c.saving.due {
		return c.awaitSave()
	}
	c.forget(path)
	made, err := c.writeAtOnce(to, &w)
	if !made {
		to.gather(w)
	}
	to.progress.buffered += uint64(len(w.data) + writeCost)
	if to.progress.buffered >= bufferSize && err == nil {
		to.progress.buffered = 0
		_, err = c.ask(to, op{verb: verbWrite, path: w.path})
	}
	return err
}

// writeAtOnce makes a write that is new and will never be repeated, and reports whether
// it was one. The files gather small writes themselves.
func (c *Client) writeAtOnce(to *channel, w *write) (made bool, err error) {
	if to.server == nil || len(to.pending) > 0 || c.log.On() || c.log.Left() > 0 {
		return false, nil
	}
	next := to.progress.afterWrite(w)
	if !to.server.takeNew(to.task, to.progress.mark, next) {
		return false, nil
	}
	to.progress.mark = next
	to.unflushed, to.unsynced = true, true
	return true, to.server.put(w, nil)
}
