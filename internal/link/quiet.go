package link

import (
	"context"
	"time"

	"github.com/quic-go/quic-go"
)

// A quiet connection sends nothing, and has no timer, while it has no stream. So a host can keep one to each
// of many others. Nothing finds out that it is broken: whoever gets no answer on it must close it.

// DialQuiet is Dial for a quiet connection. The other side must call SetQuiet, or it hangs up on the silence.
func (e *Endpoint) DialQuiet(ctx context.Context, address string) (*Conn, error) {
	config := quicConfig()
	config.KeepAlivePeriod = 0
	conn, err := e.dial(ctx, address, e.calling(), config)
	if err == nil {
		conn.SetQuiet()
	}
	return conn, err
}

// listenerConfig leaves it to the side that dialled to keep a connection alive.
func listenerConfig() *quic.Config {
	config := quicConfig()
	config.KeepAlivePeriod = 0
	return config
}

// SetQuiet says that the other side may be silent for long.
func (c *Conn) SetQuiet() { c.quiet.Store(true) }

// Quiet reports whether the connection is a quiet one.
func (c *Conn) Quiet() bool { return c.quiet.Load() }

// Idle reports whether this side has finished all its streams.
func (c *Conn) Idle() bool { return c.streams.Load() == 0 }

// recheckDuring stands in for the watch that a quiet connection lacks, so that no stream outlasts a revocation.
func (c *Conn) recheckDuring(stream context.Context) {
	timer := time.AfterFunc(recheckEvery, func() {
		if c.Recheck() && stream.Err() == nil {
			c.recheckDuring(stream)
		}
	})
	context.AfterFunc(stream, func() { timer.Stop() })
}
