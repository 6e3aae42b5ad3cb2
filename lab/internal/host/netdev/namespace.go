// Package netdev is the lab's hold on the host's network: namespaces, veth
// pairs, and ports that send and receive frames over AF_XDP.
package netdev

import "os"

// Namespace is a network namespace, held by a descriptor. One without a name
// goes, with its interfaces, when it is closed or the process ends.
//
// A nil *Namespace is the process's own.
type Namespace struct {
	file *os.File
}

// OpenNamespace holds an existing namespace, such as /run/netns/NAME or /proc/PID/ns/net.
func OpenNamespace(path string) (*Namespace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &Namespace{file}, nil
}

// Close lets go of the namespace. The kernel removes it in the background.
func (ns *Namespace) Close() error {
	if ns == nil {
		return nil
	}
	return ns.file.Close()
}

// End is one end of a veth pair.
type End struct {
	Namespace *Namespace
	// Name is at most 15 bytes.
	Name string
	// MAC is random if zero.
	MAC [6]byte
	// Host is set where the kernel's own stack uses this end. It then keeps IPv6
	// autoconfiguration, and gets the offloads that an XDP peer needs. Any other
	// end sends nothing of its own.
	Host bool
}

// Veth describes a pair of interfaces, like the two ends of a cable.
type Veth struct {
	A, B End
	// MTU is 1500 if zero. A RoCE MTU of 4096 needs 4200.
	MTU int
	// Queues is the number of queues each way; zero means one.
	Queues int
	// Mark, if set, is on B from the instant that it is in its namespace. A's must be another.
	Mark Mark
}

// Counters are an interface's own counters, as `ip -s link` shows them.
type Counters struct {
	RxFrames, RxBytes, RxDropped uint64
	TxFrames, TxBytes, TxDropped uint64
}
