package keeper

// Census has the keeper let go of the results that no task can reach, as if they were large.
func (k *Keeper) Census() { k.beginCensus() }

// Results returns the size of those that it has.
func (k *Keeper) Results() uint64 { return k.holdings.results }
