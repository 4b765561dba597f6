package sched

import (
	"cmp"
	"math"
	"slices"
)

// This file makes a table of all links from a few measurements. To time every pair would take too long in a large
// cluster, so each host is timed to a few landmarks, and any other link is taken to be the best way by one of those.

// mostLandmarks is beside the home, which is always one.
const mostLandmarks = 8

// A Link is what it costs to go between two places, in seconds: a round trip, and a byte either way.
type Link struct {
	Delay   float64 `json:"delay"`
	PerByte float64 `json:"per_byte"`
}

// Landmarks picks hosts at even steps of their delay from home, so that each site is likely to have one.
func Landmarks(hosts []string, fromHome map[string]Link) (landmarks []string) {
	hosts = slices.SortedFunc(slices.Values(hosts), func(a, b string) int {
		return cmp.Or(cmp.Compare(fromHome[a].Delay, fromHome[b].Delay), cmp.Compare(a, b))
	})
	count := min(len(hosts), mostLandmarks)
	for i := range count {
		landmarks = append(landmarks, hosts[(2*i+1)*len(hosts)/(2*count)])
	}
	return landmarks
}

// Timed has the links that were measured, by landmark and then by the place at the other end.
type Timed map[string]map[string]Link

func (t Timed) between(a, b string) Link {
	if a == b {
		return Link{}
	}
	if link, ok := t[a][b]; ok {
		return link
	}
	if link, ok := t[b][a]; ok {
		return link
	}
	best := Link{Delay: math.Inf(1)}
	for _, links := range t {
		first, reachesA := links[a]
		second, reachesB := links[b]
		way := Link{first.Delay + second.Delay, max(first.PerByte, second.PerByte)}
		if reachesA && reachesB && cmp.Or(cmp.Compare(way.Delay, best.Delay), cmp.Compare(way.PerByte, best.PerByte)) < 0 {
			best = way
		}
	}
	if math.IsInf(best.Delay, 1) { // One of them does not answer, so no task goes to or from it.
		return Link{}
	}
	return best
}

// Table returns the link between each two of some places.
func (t Timed) Table(places []string) [][]Link {
	table := make([][]Link, len(places))
	var delays, perBytes []*float64
	for p := range table {
		table[p] = make([]Link, len(places))
		for q := range p {
			table[p][q] = t.between(places[p], places[q])
			delays, perBytes = append(delays, &table[p][q].Delay), append(perBytes, &table[p][q].PerByte)
		}
	}
	const noise = 3
	Level(delays, noise)
	Level(perBytes, noise)
	for p := range table {
		for q := range p {
			table[q][p] = table[p][q]
		}
	}
	return table
}

// Level makes figures equal that differ by no more than a factor of noise, lest tasks be moved to chase it.
func Level(figures []*float64, noise float64) {
	slices.SortFunc(figures, func(a, b *float64) int { return cmp.Compare(*a, *b) })
	least := 0.0
	for _, figure := range figures {
		if *figure > noise*least {
			least = *figure
		}
		*figure = least
	}
}
