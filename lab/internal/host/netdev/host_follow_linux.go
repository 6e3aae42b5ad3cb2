package netdev

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// follow listens to the host's namespace until Close: for the interface to leave
// it, and for the plain routes that the kernel adds when the interface comes up.
func (j *JoinedHost) follow() error {
	groups := []uint{unix.RTNLGRP_LINK}
	if j.cubic != nil {
		groups = append(groups, unix.RTNLGRP_IPV4_ROUTE, unix.RTNLGRP_IPV6_ROUTE)
	}
	var socket *nl.NetlinkSocket
	err := j.namespace.Do(func() (err error) {
		socket, err = nl.Subscribe(unix.NETLINK_ROUTE, groups...)
		return err
	})
	if err != nil {
		return fmt.Errorf("follow %s: %w", j.Interface, err)
	}
	var closed atomic.Bool
	var listening sync.WaitGroup
	listening.Go(func() {
		for !closed.Load() {
			messages, _, err := socket.Receive()
			if errors.Is(err, unix.ENOBUFS) || j.hear(messages) {
				// It fails if the interface is down again, and is then done when that comes up.
				_ = j.namespace.Do(j.selectCubic)
			} else if err != nil {
				return
			}
		}
	})
	j.stop = sync.OnceFunc(func() {
		closed.Store(true)
		socket.Close()
		listening.Wait()
	})
	return nil
}

// hear notes if the interface has left, and reports whether the kernel has added a route.
func (j *JoinedHost) hear(messages []syscall.NetlinkMessage) (routed bool) {
	for _, m := range messages {
		switch m.Header.Type {
		case unix.RTM_NEWROUTE:
			routed = routed || nl.DeserializeRtMsg(m.Data).Protocol == unix.RTPROT_KERNEL
		case unix.RTM_DELLINK:
			// A bridge says the same, under its own family, of a port that it lets go.
			if link := nl.DeserializeIfInfomsg(m.Data); link.Family == unix.AF_UNSPEC && int(link.Index) == j.index {
				j.left.Store(true)
			}
		}
	}
	return routed
}

// Left reports whether the interface has been deleted, or moved out of the
// namespace, which costs it its addresses even if it is moved back.
func (j *JoinedHost) Left() bool {
	// The kernel is asked too, since its message may still be on the way.
	return j.left.Load() || errors.As(j.namespace.Do(func() error {
		_, err := netlink.LinkByIndex(j.index)
		return err
	}), &netlink.LinkNotFoundError{})
}
