module github.com/godwit-vm/godwit/examples/bench

go 1.26
