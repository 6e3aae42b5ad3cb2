package netdev

import (
	"cmp"
	"fmt"
	"slices"

	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/words"
)

// Socket is a claimed interface with a packet socket on it. It is slower than a Port, but
// the kernel stamps each frame as it arrives, so the times hold however late they are read.
// The host's stack still gets every frame.
type Socket struct {
	*Claim
	fd int
	// unsent and unread count the frames that the kernel refused, and those that it had no room to keep.
	unsent, unread uint64
	// others counts the frames that the host's stack has no use for.
	others  uint64
	buffer  [vlanTag + wire.MaxFrame]byte
	control [128]byte
}

const vlanTag = 4

// OpenSocket claims an interface beside the host's stack. Release puts it back.
func OpenSocket(name string, force bool) (*Socket, error) {
	claim, err := NewClaim(nil, name, ClaimOptions{Shared: true, Force: force})
	if err != nil {
		return nil, err
	}
	s := &Socket{Claim: claim}
	if err = claim.explain(s.open()); err == nil {
		err = claim.settle(nil)
	}
	if err != nil {
		_ = s.Release()
		return nil, err
	}
	// What a veth's other end offloads matters only to XDP.
	s.warnings = slices.DeleteFunc(s.warnings, func(w Warning) bool {
		return slices.Contains([]string{words.PeerUnseen, words.PeerChecksum, words.PeerGRO, words.PeerVLAN}, w.Code)
	})
	return s, nil
}

// Lost counts the frames that the host has lost in either direction. A link that went down counts too.
func (s *Socket) Lost() (uint64, error) {
	link, linkErr := s.Link()
	if link.Gone {
		return 0, fmt.Errorf("%s was deleted or moved during the run; make it again, and start again", s.name)
	}
	more, err := s.overflowed()
	s.unread += more
	// The driver counts most of the frames that it refuses.
	return s.unread + max(s.unsent, link.Unsent) + link.Overruns(s.others) + link.Downs, cmp.Or(linkErr, err)
}
