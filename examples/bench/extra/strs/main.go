// Builds n log lines with +=, then takes them apart: split, join, slices, find and a loop over characters.

//go:build ignore

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

var (
	methods = []string{"get", "put", "post", "delete"}
	places  = []string{"users", "orders", "café", "search", "images", "reports", "naïve"}
)

var seed int64 = 42

func randBelow(limit int) int {
	seed = seed * 48271 % 2147483647
	return int(seed) % limit
}

func makeLog(count int) string {
	var log strings.Builder
	for i := range count {
		log.WriteString(methods[randBelow(4)])
		log.WriteString(" ")
		for range 1 + randBelow(4) {
			log.WriteString("/" + places[randBelow(7)])
		}
		fmt.Fprintf(&log, "?id=%d %d\n", i, randBelow(5000))
	}
	return log.String()
}

func main() {
	n := 200_000
	if len(os.Args) > 1 {
		n, _ = strconv.Atoi(os.Args[1])
	}
	log := makeLog(n)
	var routes []string
	sent, searches := 0, 0
	for line := range strings.Lines(log) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		url := fields[1]
		path := url[1:strings.Index(url, "?")]
		size, _ := strconv.Atoi(fields[2])
		sent += size
		if strings.HasPrefix(path, "search") || strings.Contains(path, "naïve") {
			searches++
		}
		routes = append(routes, strings.ToUpper(fields[0])+":"+strings.Join(strings.Split(path, "/"), "."))
	}
	text := strings.ReplaceAll(strings.Join(routes, "\n"), "orders", "o")
	vowels, check := 0, 0
	for _, ch := range text {
		if ch == 'a' || ch == 'e' || ch == 'é' {
			vowels++
		}
		check = (check*31 + int(ch)) & 0xffffff
	}
	fmt.Println(len(log), sent, searches)
	fmt.Println(len(text), strings.Count(text, "users"), vowels, check)
}
