package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"rocelab/cmd/rocelab/internal/spool"
)

func TestUnreadMessagesAreDroppedWholeAndCounted(t *testing.T) {
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer read.Close()
	defer func(old *os.File) { os.Stderr = old }(os.Stderr)
	os.Stderr = write
	m := messages{spool: spool.New(write)}
	const sent = 1000
	message := strings.Repeat("x", 999) + "\n"
	for range sent {
		fmt.Fprint(&m, message)
	}
	m.confess()
	flushed := make(chan error, 1)
	go func() {
		flushed <- m.spool.Flush()
		write.Close()
	}()
	text, _ := io.ReadAll(read)
	whole, dropped := 0, 0
	for line := range strings.Lines(string(text)) {
		var n int
		if line == message {
			whole++
		} else if _, err := fmt.Sscanf(line, "rocelab: warning: standard error was not read in time; messages dropped here: %d\n", &n); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		dropped += n
	}
	if err := <-flushed; err != nil || dropped == 0 || whole+dropped != sent {
		t.Errorf("%d came and %d were dropped: %v", whole, dropped, err)
	}
}
