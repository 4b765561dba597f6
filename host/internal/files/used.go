package files

import (
	"maps"
	"slices"
)

// SharesUsed returns the names of those that the task has opened at this place.
// It returns known, which is an earlier answer, if there have been no more.
func (c *Client) SharesUsed(known []string) []string {
	if len(c.shares) == len(known) {
		return known
	}
	return slices.Sorted(maps.Keys(c.shares))
}
