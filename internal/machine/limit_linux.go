package machine

import "golang.org/x/sys/unix"

// addressSpace returns the most that `ulimit` lets this process map.
func addressSpace() uint64 {
	most := ^uint64(0)
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			most = min(most, limit.Cur)
		}
	}
	return most
}
