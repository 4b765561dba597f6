package machine

import "sync/atomic"

// Dedicated says that the process is a host and nothing else, so the host may set GOMAXPROCS. An embedder's is left alone.
var Dedicated atomic.Bool
