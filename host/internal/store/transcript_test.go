package store

import (
	"bytes"
	"testing"
)

func TestATranscriptInMemoryKeepsItsEnd(t *testing.T) {
	const size, count = 100_000, 200
	log := NewTranscript()
	for i := range count {
		if _, err := log.Stdout().Write(bytes.Repeat([]byte{byte(i)}, size)); err != nil {
			t.Fatal(err)
		}
	}
	log.End()
	var chunks []Chunk
	for at := int64(0); log.Wait(at, nil); at = chunks[len(chunks)-1].Next {
		chunk, err := log.Read(at)
		if err != nil {
			t.Fatal(err)
		}
		chunks = append(chunks, chunk)
	}
	if kept := len(chunks) * size; kept < inMemory || kept > 3*inMemory {
		t.Fatalf("it kept %d bytes", kept)
	}
	for i, chunk := range chunks {
		if want := bytes.Repeat([]byte{byte(count - len(chunks) + i)}, size); !bytes.Equal(chunk.Text, want) || chunk.Lost != (i == 0) {
			t.Fatalf("chunk %d begins with %d, and lost is %v", i, chunk.Text[0], chunk.Lost)
		}
	}
}
