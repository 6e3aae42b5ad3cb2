// Package e2e is for tests that run the real binary between real peers: network
// namespaces, the kernel's TCP, and Soft-RoCE guests. All of it needs Linux and root.
//
// Tests with guests have the build tag "guests" and a name that starts with
// TestGuest; `make test-guests` runs them.
package e2e
