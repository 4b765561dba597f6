// Sorts n records stably by a float, a str and a tuple, then a plain list of ints.

//go:build ignore

package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

type person struct {
	id    int
	name  string
	age   int
	score float64
}

var seed int64 = 42

func randBelow(limit int) int {
	seed = seed * 48271 % 2147483647
	return int(seed) % limit
}

func report(order string, people []*person) {
	check := 0
	for _, p := range people {
		check = (check*31 + p.id) & 0xffffff
	}
	fmt.Println(order, people[0].name, people[len(people)-1].name, check)
}

func main() {
	n := 80_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	people := make([]*person, n)
	for i := range people {
		people[i] = &person{i, "p" + strconv.Itoa(randBelow(50_000)), 18 + randBelow(60), float64(randBelow(10_000)) / 8}
	}
	slices.SortStableFunc(people, func(a, b *person) int { return cmp.Compare(b.score, a.score) })
	report("score", people)
	slices.SortStableFunc(people, func(a, b *person) int { return strings.Compare(a.name, b.name) })
	report("name", people)
	slices.SortStableFunc(people, func(a, b *person) int {
		return cmp.Or(cmp.Compare(a.age, b.age), cmp.Compare(a.score, b.score))
	})
	report("age", people)

	numbers := make([]int, 5*n)
	for i := range numbers {
		numbers[i] = randBelow(1_000_000)
	}
	slices.Sort(numbers)
	fmt.Println(numbers[0], numbers[len(numbers)/2], numbers[len(numbers)-1])
}
