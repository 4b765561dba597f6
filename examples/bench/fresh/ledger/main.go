// Writes n lines of payments, reads them back, and lists the largest accounts.

//go:build ignore

package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

var state = 1

func draw(below int) int {
	state = state * 48271 % 2147483647
	return state % below
}

type account struct {
	name              string
	balance, payments int
}

func main() {
	n := 600_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	var lines []string
	for range n {
		number, amount, way := draw(5000), draw(100_000), "in"
		if draw(3) == 0 {
			way = "out"
		}
		lines = append(lines, fmt.Sprintf("acct%d,%d,%s", number, amount, way))
	}
	accounts := map[string]*account{}
	for _, line := range lines {
		fields := strings.Split(line, ",")
		a := accounts[fields[0]]
		if a == nil {
			a = &account{name: fields[0]}
			accounts[a.name] = a
		}
		amount, _ := strconv.Atoi(fields[1])
		if fields[2] != "in" {
			amount = -amount
		}
		a.balance += amount
		a.payments++
	}
	largestFirst := func(a, b *account) int { return cmp.Or(b.balance-a.balance, cmp.Compare(a.name, b.name)) }
	for _, a := range slices.SortedFunc(maps.Values(accounts), largestFirst)[:3] {
		fmt.Println(a.name, a.balance, a.payments)
	}
}
