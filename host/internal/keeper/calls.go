package keeper

import (
	"cmp"
	"slices"

	"github.com/godwit-vm/godwit/host/internal/traffic"
	"github.com/godwit-vm/godwit/wire"
)

// A call is a request to the home. One with a number must not be served twice.
type call struct {
	wire.Reply
	begun, served bool
	epoch         uint64 // Of the stay that last made it.
	turn          uint64 // Of the keeper that heard it.
}

func (r *record) findCall(number uint64) (index int, found bool) {
	return slices.BinarySearchFunc(r.calls, number, func(c *call, n uint64) int { return cmp.Compare(c.Call, n) })
}

func (k *Keeper) call(r *record, number uint64, request []byte) {
	if k.isDeputy() { // The task asks again when its home is back.
		return
	}
	id, c := r.id, &call{Reply: wire.Reply{Call: number}}
	i, made := r.findCall(number)
	if made {
		c = r.calls[i]
	} else if number != 0 {
		r.calls = slices.Insert(r.calls, i, c)
	}
	if c.epoch, c.turn = r.epoch, k.mirror.turn; made {
		k.answer(id, c)
		return
	}
	k.whenCopied(func() {
		c.begun = true
		k.outside.Serve(request, func(reply []byte) {
			if c.Data, c.served = reply, true; number != 0 && k.mirror.site != nil {
				k.copy(traffic.Message{Kind: traffic.Answer, Task: id, Count: number, Body: reply})
			}
			k.answer(id, c)
		})
	})
}

// answer gives a task the reply to its call, if there is one yet. A reply that
// cannot be had again must be in the mirror before a checkpoint lets go of it.
func (k *Keeper) answer(id string, c *call) {
	send := func() {
		if r := k.live[id]; r != nil && r.site != nil && r.epoch == c.epoch && c.turn == k.mirror.turn {
			c.epoch = 0
			r.order(traffic.Message{Kind: traffic.Answer, Body: c.Data})
		}
	}
	if c.served && c.Call != 0 {
		k.whenCopied(send)
	} else if c.served {
		send()
	}
}
