//go:build !linux

package netdev

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"

	"rocelab/dataplane/wire"
	"rocelab/dataplane/xsk"
)

var errNotLinux = fmt.Errorf("%w: real frames need Linux's AF_XDP; the sim backend runs anywhere", errors.ErrUnsupported)

// Each of these stands in for the function of the same name on Linux.

func Available() error                                  { return errNotLinux }
func NewNamespace() (*Namespace, error)                 { return nil, errNotLinux }
func (*Namespace) Do(func() error) error                { return errNotLinux }
func (*Namespace) Path() string                         { return "" }
func AddVeth(Veth) error                                { return errNotLinux }
func ReadCounters(*Namespace, string) (Counters, error) { return Counters{}, errNotLinux }
func Open(*Namespace, string, Options) (*Port, error)   { return nil, errNotLinux }
func (*Port) Wait(time.Duration) bool                   { return false }

func (*Claim) take() error             { return errNotLinux }
func (*Claim) settle(error) error      { return errNotLinux }
func (*Claim) explain(err error) error { return err }
func (*Port) open(Options) error       { return errNotLinux }

func sharedUMEM([]Interface, Options) *xsk.UMEM { return nil }

func readInterface(int, driver) (reading, error) { return reading{}, errNotLinux }

func (*Claim) takesRedirects() bool { return false }
func ExplainLoad(err error) error   { return errNotLinux }

type Poller struct{}

func NewPoller(...*Port) *Poller        { return nil }
func PollerOf(...*Socket) *Poller       { return nil }
func (*Poller) Wait(time.Duration) bool { return false }

func OpenNamed(string) (*Namespace, Mark, error) { return nil, "", errNotLinux }
func (*Namespace) Publish(string, Mark) error    { return errNotLinux }
func Withdraw(string, Mark) (bool, error)        { return false, errNotLinux }
func AddHost(Host) (*JoinedHost, error)          { return nil, errNotLinux }
func (*JoinedHost) Left() bool                   { return false }
func ReadOriginal(string) (Original, error)      { return Original{}, errNotLinux }
func (Original) Restore() (bool, error)          { return false, errNotLinux }

func OnInterface(string) func(network, address string, c syscall.RawConn) error { return nil }

func NextHop(context.Context, *net.Interface, netip.Addr) (wire.MAC, error) {
	return wire.MAC{}, errNotLinux
}

func (*Socket) open() error                          { return errNotLinux }
func (*Socket) Send([]byte)                          {}
func (*Socket) Receive() ([]byte, time.Time)         { return nil, time.Time{} }
func (*Socket) Wait(time.Duration)                   {}
func (*Socket) overflowed() (frames uint64, _ error) { return 0, errNotLinux }

// TryLink fails as Available does.
func TryLink(int) error { return Available() }
