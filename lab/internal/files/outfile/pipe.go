package outfile

import (
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// lookAgain is how often a named pipe is tried for a reader. An open that waited could not be called off.
const lookAgain = 20 * time.Millisecond

// pipe is a named pipe, which may have no reader yet. It may be closed while another goroutine writes.
type pipe struct {
	mu   sync.Mutex
	name string
	// dir is nil once the pipe is closed, and file until it has a reader.
	dir  *directory
	file *os.File
}

// try opens the pipe if it has a reader. Otherwise it returns nil and no error.
func (p *pipe) try() (*os.File, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dir == nil {
		return nil, os.ErrClosed
	} else if p.file != nil {
		return p.file, nil
	}
	file, err := p.dir.open(p.name, unix.O_WRONLY|unix.O_NOCTTY|unix.O_NONBLOCK)
	if errors.Is(err, unix.ENXIO) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Much time may have passed since the name was looked at.
	if info, err := file.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		file.Close()
		return nil, errors.New("it is no longer a named pipe")
	}
	p.file = file
	return file, nil
}

// await opens the pipe when it has a reader.
func (p *pipe) await() (*os.File, error) {
	for ; ; time.Sleep(lookAgain) {
		if file, err := p.try(); file != nil || err != nil {
			return file, err
		}
	}
}

func (p *pipe) write(data []byte) (int, error) {
	file, err := p.await()
	if err != nil {
		return 0, err
	}
	return file.Write(data)
}

func (p *pipe) close() {
	_, _ = p.try() // a reader that has just come must see the end
	p.mu.Lock()
	defer p.mu.Unlock()
	p.file.Close()
	p.dir.close()
	p.dir = nil
}
