// Command quicping times a bare round trip of 8 bytes on one stream of quic-go.
//
//	quicping serve ADDRESS
//	quicping ADDRESS ROUNDS      prints the mean, in seconds
package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/quic-go/quic-go"
)

var protocols = []string{"quicping"}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("give `serve ADDRESS`, or `ADDRESS ROUNDS`")
	}
	must(0, os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true"))
	if os.Args[1] == "serve" {
		serve(os.Args[2])
	} else {
		ping(os.Args[1], must(strconv.Atoi(os.Args[2])))
	}
}

func serve(address string) {
	key := ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])
	certificate := must(x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), key.Public(), key))
	config := &tls.Config{NextProtos: protocols, Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	listener := must(quic.ListenAddr(address, config, nil))
	fmt.Println("listening on", listener.Addr())
	for {
		conn := must(listener.Accept(context.Background()))
		stream := must(conn.AcceptStream(context.Background()))
		go io.Copy(stream, stream) //nolint:errcheck // It ends when the other side hangs up.
	}
}

func ping(address string, rounds int) {
	// It only ever meets the benchmark's own server, and has nothing to hide.
	conn := must(quic.DialAddr(context.Background(), address, &tls.Config{NextProtos: protocols, InsecureSkipVerify: true}, nil))
	stream, message := must(conn.OpenStream()), make([]byte, 8)
	meanOfRounds := func() float64 {
		began := time.Now()
		for range rounds {
			must(stream.Write(message))
			must(io.ReadFull(stream, message))
		}
		return time.Since(began).Seconds() / float64(rounds)
	}
	meanOfRounds() // To warm up, as the tasks do.
	fmt.Println(meanOfRounds())
	must(0, conn.CloseWithError(0, ""))
}
