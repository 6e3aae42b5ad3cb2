//go:build !amd64 && !arm64

package xsk

func prefetch(*byte, int) {}
