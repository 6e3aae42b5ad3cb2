package xsk

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// A closed socket lets go of its queue some 15 ms later, or longer on a busy host.
	rebindLimit = 2 * time.Second

	hugePage = 2 << 20

	busyPollMicroseconds = 20
	busyPollFrames       = 64
)

// Open binds a socket to one queue of an interface in the calling thread's
// network namespace. It receives what an XDP program redirects to it.
func Open(ifindex int, options Options) (*Socket, error) {
	l, err := options.layout()
	if err != nil {
		return nil, err
	}
	// Few drivers have zero-copy with multi-buffer, and kernels before 6.6 have
	// no multi-buffer at all, so it is asked for only where frames need it.
	flags := uint16(unix.XDP_USE_NEED_WAKEUP)
	if l.multiBuffer {
		flags |= unix.XDP_USE_SG
	}
	// With neither XDP_COPY nor XDP_ZEROCOPY, the kernel tries zero-copy and falls back.
	if options.Copy {
		flags |= unix.XDP_COPY
	}
	address := unix.SockaddrXDP{Flags: flags, Ifindex: uint32(ifindex), QueueID: uint32(options.Queue)}
	if options.UMEM != nil {
		if s := options.UMEM.open(l, address, options); s != nil {
			return s, nil
		}
	}
	return open(l, address, options.BusyPoll, nil)
}

// open is nil if the socket cannot be a member.
func (u *UMEM) open(l layout, address unix.SockaddrXDP, options Options) *Socket {
	u.opening.Lock()
	defer u.opening.Unlock()
	if !u.admits(l, options.Copy) {
		return nil
	}
	if len(u.members) > 0 {
		// The kernel takes the other flags from the first member, and refuses them here.
		address.Flags, address.SharedUmemFD = unix.XDP_SHARED_UMEM, uint32(u.members[0].fd)
	}
	s, err := open(l, address, options.BusyPoll, u)
	if err != nil {
		return nil
	}
	u.admit(s, options.Copy)
	return s
}

// leave returns the memory to unmap, if s was the last member.
func (u *UMEM) leave(s *Socket) (unused []byte) {
	u.opening.Lock()
	defer u.opening.Unlock()
	if u.members = slices.DeleteFunc(u.members, func(m *Socket) bool { return m == s }); len(u.members) == 0 {
		unused, u.bytes, u.dealt = u.bytes, nil, 0
	}
	return unused
}

func open(l layout, address unix.SockaddrXDP, busyPoll bool, shared *UMEM) (*Socket, error) {
	for deadline := time.Now().Add(rebindLimit); ; time.Sleep(10 * time.Millisecond) {
		s := &Socket{fd: -1, layout: l, busyPoll: busyPoll}
		err := s.open(&address, shared)
		if err == nil {
			return s, nil
		}
		// A failed bind may have used up the rings, so each try has a new socket.
		s.Close()
		if !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return nil, err
		}
	}
}

func (s *Socket) open(address *unix.SockaddrXDP, shared *UMEM) (err error) {
	if s.fd, err = unix.Socket(unix.AF_XDP, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0); err != nil {
		return fmt.Errorf("open an AF_XDP socket: %w", err)
	}
	size, first := s.memory(), 0
	if shared != nil {
		s.umem, size, first = shared.bytes, wholePages(shared.chunks*shared.chunk), shared.next()
	}
	if s.umem == nil {
		if err := s.registerMemory(size); err != nil {
			return fmt.Errorf("lock %d KiB for an AF_XDP socket: %w", size/1024, err)
		}
	}
	if err := s.mapRings(); err != nil {
		return fmt.Errorf("map an AF_XDP socket's rings: %w", err)
	}
	s.stock(first)
	if err := unix.Bind(s.fd, address); err != nil {
		if s.multiBuffer && err == unix.EINVAL {
			return tooLong{s.maxFrame}
		}
		return fmt.Errorf("bind an AF_XDP socket to queue %d: %w", address.QueueID, err)
	}
	granted, err := unix.GetsockoptInt(s.fd, unix.SOL_XDP, unix.XDP_OPTIONS)
	if err != nil {
		return fmt.Errorf("read an AF_XDP socket's mode: %w", err)
	}
	s.zeroCopy = granted&unix.XDP_OPTIONS_ZEROCOPY != 0
	if s.multiBuffer {
		s.joined = make([]byte, 0, s.maxFrame)
	}
	// A kernel without this option sends 32 frames a call, and Kick calls more often.
	_ = unix.SetsockoptInt(s.fd, unix.SOL_XDP, unix.XDP_MAX_TX_SKB_BUDGET, len(s.tx.entries))
	if s.busyPoll {
		if err := errors.Join(
			unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_PREFER_BUSY_POLL, 1),
			unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_BUSY_POLL, busyPollMicroseconds),
			unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_BUSY_POLL_BUDGET, busyPollFrames),
		); err != nil {
			return fmt.Errorf("turn on busy polling (it needs Linux 5.11): %w", err)
		}
	}
	return nil
}

// tooLong is the refusal of a kernel without multi-buffer AF_XDP. It is an EMSGSIZE, and the kernel's EINVAL.
type tooLong struct{ frame int }

func (e tooLong) Error() string {
	return fmt.Sprintf("this kernel's AF_XDP carries no frame above %d bytes, and the MTU allows %d", 4096-packetHeadroom, e.frame)
}

func (tooLong) Unwrap() []error { return []error{unix.EMSGSIZE, unix.EINVAL} }

func (s *Socket) registerMemory(size int) (err error) {
	if s.umem, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS); err != nil {
		return err
	}
	s.own = s.umem
	// A child between fork and exec would otherwise get a copy of every pinned page.
	_ = unix.Madvise(s.umem, unix.MADV_DONTFORK)
	if size >= hugePage {
		// Frames are read all over it, and small pages would cost each a miss in the TLB.
		_ = unix.Madvise(s.umem, unix.MADV_HUGEPAGE)
	}
	reg := unix.XDPUmemReg{Addr: uint64(uintptr(unsafe.Pointer(&s.umem[0]))), Len: uint64(size), Size: uint32(s.chunk)}
	if _, _, errno := unix.Syscall6(unix.SYS_SETSOCKOPT, uintptr(s.fd), unix.SOL_XDP, unix.XDP_UMEM_REG,
		uintptr(unsafe.Pointer(&reg)), unsafe.Sizeof(reg), 0); errno != 0 {
		return errno
	}
	return nil
}

func (s *Socket) mapRings() error {
	var at unix.XDPMmapOffsets
	if err := getOption(s.fd, unix.XDP_MMAP_OFFSETS, &at); err != nil {
		return err
	}
	rx, tx := ringSize(s.rxChunks), ringSize(s.txChunks)
	return errors.Join(
		mapRing(s, &s.rx, rx, unix.XDP_RX_RING, unix.XDP_PGOFF_RX_RING, at.Rx),
		mapRing(s, &s.fill, rx, unix.XDP_UMEM_FILL_RING, unix.XDP_UMEM_PGOFF_FILL_RING, at.Fr),
		mapRing(s, &s.tx, tx, unix.XDP_TX_RING, unix.XDP_PGOFF_TX_RING, at.Tx),
		mapRing(s, &s.completed, tx, unix.XDP_UMEM_COMPLETION_RING, unix.XDP_UMEM_PGOFF_COMPLETION_RING, at.Cr),
	)
}

func mapRing[T descriptor | uint64](s *Socket, r *ring[T], size, option int, page int64, at unix.XDPRingOffset) error {
	if err := unix.SetsockoptInt(s.fd, unix.SOL_XDP, option, size); err != nil {
		return err
	}
	var entry T
	memory, err := unix.Mmap(s.fd, page, int(at.Desc)+size*int(unsafe.Sizeof(entry)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
	if err != nil {
		return err
	}
	s.mappings = append(s.mappings, memory)
	word := func(offset uint64) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&memory[offset])) }
	r.producer, r.consumer, r.flags = word(at.Producer), word(at.Consumer), word(at.Flags)
	r.entries = unsafe.Slice((*T)(unsafe.Pointer(&memory[at.Desc])), size)
	return nil
}

func getOption[T unix.XDPMmapOffsets | unix.XDPStatistics](fd, option int, value *T) error {
	size := uint32(unsafe.Sizeof(*value))
	if _, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_XDP, uintptr(option),
		uintptr(unsafe.Pointer(value)), uintptr(unsafe.Pointer(&size)), 0); errno != 0 {
		return errno
	}
	return nil
}

// Losses is what the socket has lost since it was opened.
func (s *Socket) Losses() (Losses, error) {
	var kernel unix.XDPStatistics
	if err := getOption(s.fd, unix.XDP_STATISTICS, &kernel); err != nil {
		return Losses{}, fmt.Errorf("read an AF_XDP socket's counters: %w", err)
	}
	// Rx_fill_ring_empty_descs counts attempts and not frames; a frame lost that way is in Rx_dropped.
	return Losses{
		RxNoBuffer: kernel.Rx_dropped,
		RxRingFull: kernel.Rx_ring_full,
		TxDropped:  s.txDropped.Load(),
		TxDown:     s.txDown.Load(),
		TxInvalid:  s.txInvalid.Load() + kernel.Tx_invalid_descs,
	}, nil
}

// Close frees the socket and its memory. It sleeps for an RCU grace period,
// some 15 ms, so close many concurrently.
func (s *Socket) Close() error {
	var err error
	if s.shared != nil {
		s.own, s.shared = s.shared.leave(s), nil
	}
	if s.own != nil {
		err = unix.Munmap(s.own)
	}
	// A mapped ring would keep the socket open.
	for _, memory := range s.mappings {
		err = errors.Join(err, unix.Munmap(memory))
	}
	if s.fd >= 0 {
		err = errors.Join(err, unix.Close(s.fd))
	}
	s.fd, s.mappings, s.umem, s.own = -1, nil, nil, nil
	return err
}

// The two wake-ups never sleep, so they skip the scheduler's bookkeeping.

func wakeSender(fd int) syscall.Errno {
	_, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), 0, 0, unix.MSG_DONTWAIT, 0, 0)
	return errno
}

func wakeReceiver(fd int) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), 0, 0, unix.MSG_DONTWAIT, 0, 0)
}

// pause lets the driver catch up. time.Sleep would take a millisecond.
func pause() { _ = unix.Nanosleep(&unix.Timespec{Nsec: 10_000}, nil) }
