// Package bench measures the table of docs/performance.md: each figure beside
// its peer, in one run. Its files have the build tag "bench"; `make bench` runs
// them. A missed target is printed and is no failure, but a lost frame is one.
package bench
