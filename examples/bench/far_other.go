//go:build !linux

package main

import "fmt"

func (b *bench) far() error {
	fmt.Println("\nThe far laptop needs Linux's network namespaces, so it is left out.")
	return nil
}
