package netdev

import (
	"crypto/rand"
	"net/netip"
	"strings"
	"sync/atomic"
)

// Mark tells the namespaces and interfaces of one lab from all others, those
// of an earlier lab of the same name included.
type Mark string

const (
	markPrefix = "rocelab "
	// maxMark is the longest alias that an interface takes.
	maxMark = 255
)

// NewMark makes a mark that has never been used.
func NewMark(lab string) Mark {
	mark := markPrefix + rand.Text() + " " + lab
	return Mark(strings.ToValidUTF8(mark[:min(len(mark), maxMark)], ""))
}

func (m Mark) token() string {
	token, _, _ := strings.Cut(strings.TrimPrefix(string(m), markPrefix), " ")
	return token
}

// Lab is the name that the mark was made with.
func (m Mark) Lab() string { return strings.TrimPrefix(string(m), markPrefix+m.token()+" ") }

// Host describes the veth that joins a namespace's own stack to a lab.
type Host struct {
	// Port is the lab's end, and the other lies in Namespace.
	Port      End
	Namespace *Namespace
	MAC       [6]byte
	MTU       int
	// Addresses each have the length of their on-link network.
	Addresses []netip.Prefix
	Mark      Mark
	// Ours is set for a namespace that the lab made. Any other keeps its settings.
	Ours bool
}

// JoinedHost is what AddHost made. Close it before its namespace.
type JoinedHost struct {
	Interface string
	// Addresses lacks IPv6 where the kernel does.
	Addresses []netip.Addr
	Warnings  []string

	namespace *Namespace
	index     int
	// cubic has the networks whose routes name that algorithm.
	cubic []netip.Prefix
	left  atomic.Bool
	stop  func()
}

// Close stops following the interface. It does nothing on a nil JoinedHost.
func (j *JoinedHost) Close() {
	if j != nil {
		j.stop()
	}
}
