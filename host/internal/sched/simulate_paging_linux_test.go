package sched_test

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/godwit-vm/godwit/host/internal/sched"
)

// Nothing in this file is simulated. A child process answers pings on loopback,
// and reads a mapped file to do so, as a host reads its code and its heap.
const (
	workingSet = 64 << 20
	askEvery   = 55 * time.Millisecond
	// A run has phases, each with or without pressure, and is judged at the end of each.
	phases, pingsPerPhase = 3, 12
)

// answer is the child. A ping's one byte says whether its pages are to be dropped after it.
func answer(path, manner string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	pages, err := unix.Mmap(int(file.Fd()), 0, workingSet, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err = errors.Join(err, unix.Madvise(pages, unix.MADV_RANDOM)); err != nil {
		return err
	}
	// Each process has a working set of its own size, of 16 to 127 pages.
	offsets := mathrand.Perm(workingSet / os.Getpagesize())[:16+mathrand.IntN(112)]
	read := func() (sum byte) {
		for _, page := range offsets {
			sum += pages[page*os.Getpagesize()]
		}
		return sum
	}
	read()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // An error ends the input too.
		os.Exit(0)
	}()
	if manner == "busy" {
		go func() {
			for count := 0; count >= 0; count ^= 1 { //nolint:revive // It is there to use a core.
			}
		}()
	}
	fmt.Println(conn.LocalAddr())
	for ping := make([]byte, 1); err == nil; {
		var from net.Addr
		if _, from, err = conn.ReadFrom(ping); err == nil {
			_, err = conn.WriteTo([]byte{read()}, from)
		}
		if err == nil && ping[0] == 1 {
			err = errors.Join(unix.Madvise(pages, unix.MADV_DONTNEED), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
		}
	}
	return err
}

// judgePaging judges that many fresh processes, half of which also keep a core busy.
func judgePaging(runs int) (v verdicts, err error) {
	// The temporary folder may be in memory, whose pages cannot be dropped.
	file, err := os.CreateTemp(".", "paging-")
	if err != nil {
		return v, err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(file.Name())) }()
	if _, err := io.CopyN(file, rand.Reader, workingSet); err != nil {
		return v, err
	}
	err = file.Sync()
	for run := 0; run < runs && err == nil; run++ {
		err = v.judge(file.Name(), []string{"idle", "busy"}[run%2])
	}
	return v, err
}

func (v *verdicts) judge(path, manner string) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.Command(self, "-answer", path, manner)
	stdin, inErr := child.StdinPipe()
	stdout, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stdin.Close(), child.Wait()) }()
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return err
	}
	conn, err := net.Dial("udp", strings.TrimSpace(address))
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // Nothing is left to deliver.
	var timing sched.Timing
	began := time.Now()
	for range phases {
		pressure := mathrand.IntN(2)
		for range pingsPerPhase {
			sent := time.Now()
			_, writeErr := conn.Write([]byte{byte(pressure)})
			deadlineErr := conn.SetReadDeadline(sent.Add(time.Minute))
			if _, err := conn.Read(make([]byte, 1)); errors.Join(writeErr, deadlineErr, err) != nil {
				return errors.Join(writeErr, deadlineErr, err)
			}
			timing.Add(time.Since(began), time.Since(sent), 0)
			time.Sleep(askEvery)
		}
		if v.cases[pressure]++; timing.Paging(time.Since(began)) == (pressure == 1) {
			v.right[pressure]++
		}
	}
	return nil
}
