//go:build amd64 || arm64

package xsk

// prefetch has the CPU fetch bytes into its cache, and does not wait for them.
// A received frame was written by a NIC or by another core, so it is never there.
//
//go:noescape
func prefetch(from *byte, bytes int)
