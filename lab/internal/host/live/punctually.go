package live

import "runtime"

// Punctually runs f on a thread that wakes as a Loop's does, and waits for it.
func Punctually(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // the thread ends with the goroutine
		_ = tuneThread(nil)    // only keeping to a CPU can fail
		f()
	}()
	<-done
}
