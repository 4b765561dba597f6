package keeper

import (
	"time"

	"github.com/godwit-vm/godwit/host/internal/traffic"
)

// beginDryRun has the source do its part of a move, and run on.
func (k *Keeper) beginDryRun(r *record, m *move, target *Worker) {
	k.epochs++
	m.record.Bytes, m.epoch, m.pausedAt = uint64(target.setup), k.epochs, k.outside.Now()
	r.order(traffic.Message{Kind: traffic.Measure, Move: m.epoch, Flag: !k.held})
}

// measured takes the pause to be the time that fetching the state took, and as
// long for the target to check it as the source took to pack it.
func (k *Keeper) measured(r *record, news *traffic.Message) {
	if len(r.moves) == 0 || !r.moves[0].options.DryRun || r.moves[0].epoch != news.Move {
		return
	}
	m := r.moves[0]
	if !news.Flag {
		m.record.Bytes, m.pausedAt = m.record.Bytes+news.Count, k.outside.Now()
		return
	}
	m.record.PausedBytes = uint64(len(news.Body))
	m.record.Bytes += m.record.PausedBytes
	packing := time.Duration(news.Count) // Both messages may have come in one frame.
	m.record.Pause = packing + max(packing, k.outside.Now()-m.pausedAt)
	k.finishMove(r, nil)
}
