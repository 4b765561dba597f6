package keeper

import "github.com/godwit-vm/godwit/host/internal/traffic"

// beginDryRun has the source do its part of a move, and run on.
func (k *Keeper) beginDryRun(r *record, m *move, target *Worker) {
	k.epochs++
	m.record.Bytes, m.epoch, m.pausedAt = uint64(target.setup), k.epochs, k.outside.Now()
	r.order(traffic.Measure{Move: m.epoch, Live: !k.held})
}

// measured takes the pause to be the time that fetching the state took, and as
// long for the target to check it as the source took to pack it.
func (k *Keeper) measured(r *record, news traffic.Measured) {
	m := r.move()
	if m == nil || !m.options.DryRun || m.epoch != news.Move {
		return
	}
	m.record.PausedBytes = uint64(len(news.State))
	m.record.Bytes += m.record.PausedBytes
	m.record.Pause = news.Packing + max(news.Packing, k.outside.Now()-m.pausedAt) // Stopped may have come in the same frame.
	k.finishMove(r, nil)
}
