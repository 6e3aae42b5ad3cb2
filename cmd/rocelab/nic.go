package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strconv"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/device"
	"rocelab/lab/saved"
	"rocelab/lab/watch"
)

type nicFlags struct {
	settings settings
	watching watching
	realtime realtime

	ports           []string
	tcpPort         uint16
	tclass          uint8
	mtu, size, rate string
	transfer        device.Transfer
	peer            peerFlags
}

func newNIC() *cobra.Command {
	var f nicFlags
	cmd := &cobra.Command{
		Use:   "nic --port IF [SERVER]",
		Short: "Be a RoCEv2 NIC with DCQCN on an existing interface, sending or receiving",
		Long: `Nic is the emulated NIC as a process of its own. Without SERVER it receives from any
number of clients, each a 'rocelab nic' or an unmodified ib_write_bw, until it is
stopped. With SERVER it sends RDMA WRITEs there, and exits 1 if they do not arrive.
With --pair there is no exchange: it sends to SERVER and receives from it on those
queue pairs, or only receives, from --peer.

It takes only PFC, QCN, and RoCEv2 for the interface's addresses; all else still
reaches the host's stack. SIGHUP reads the --with files again.`,
		Example: `  sudo rocelab nic --port eth1 --set link.rate=1Gbps
  sudo rocelab nic --port eth1 --set link.rate=1Gbps 10.0.0.2 --qp 4 --duration 10s
  sudo rocelab nic --port eth1 --set link.rate=1Gbps --pair 17:5 --peer 10.0.0.2`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.ports, "port", nil, "the interface `IF`, which must have an address")
	flags.Uint16VarP(&f.tcpPort, "tcp-port", "p", 18515, "the TCP `PORT` on which queue pairs are set up")
	flags.StringVarP(&f.mtu, "mtu", "m", "", "the RoCE MTU in `BYTES`; the smaller of the two ends' is used (default: nic.mtu)")
	flags.Uint8Var(&f.tclass, "tclass", 0, "the traffic class `BYTE` of data and ACKs: DSCP times 4, plus 2 for ECT(0) (default: from nic.data_dscp)")
	flags.StringVarP(&f.size, "size", "s", "65536", "client: `BYTES` in a message")
	flags.IntVarP(&f.transfer.QPs, "qp", "q", 1, "client: `N` queue pairs")
	flags.Int64VarP(&f.transfer.Iters, "iters", "n", 5000, "client: `N` messages on each queue pair; 0 sends until stopped, as --duration does")
	flags.IntVarP(&f.transfer.Depth, "tx-depth", "t", 128, "client: `N` messages unacknowledged on each queue pair, at most")
	flags.StringVar(&f.rate, "rate-limit", "", "client: cap each queue pair at this `RATE`, as 500Mbps")
	flags.StringArrayVar(&f.peer.pairs, "pair", nil, "a fixed pair of QP numbers and our first PSN, as `OURS:THEIRS[:PSN]`, in place of perftest's exchange; repeatable")
	flags.StringVar(&f.peer.address, "peer", "", "with --pair and no SERVER, the `ADDRESS` to receive from")
	flags.StringVar(&f.peer.mac, "peer-mac", "", "with --pair, the other end's `MAC`, if it does not answer ARP")
	f.settings.register(cmd)
	f.realtime.register(cmd)
	f.watching.register(cmd)
	return cmd
}

func (f *nicFlags) run(cmd *cobra.Command, args []string) (err error) {
	options, err := f.options(cmd, args)
	if err != nil {
		return err
	}
	if f.mtu != "" {
		f.settings.set = append(f.settings.set, "nic.mtu="+f.mtu)
	}
	s, err := f.settings.device()
	if err != nil {
		return err
	}
	var done func() error
	if options.Realtime, done, err = f.realtime.options(cmd, saved.Device); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, done()) }()
	if err := f.watching.open(cmd); err != nil {
		return err
	}
	defer f.watching.close()
	n, err := device.StartNIC(cmd.Context(), s, options)
	if err != nil {
		f.realtime.capture.sound = false // its loop ran, but nothing came of it
		return err
	}
	defer func() { err = cmp.Or(err, n.Close()) }()
	f.watching.heading = func(first *watch.Snapshot) string { return text.NICSettings(first, &s.NIC, n.Class(), options) }
	if err = f.watching.follow(cmd, n, f.settings.again(f.settings.device)); errors.Is(err, device.ErrTransfer) {
		f.watching.note(err.Error())
		return statusFailed
	}
	return err
}

func (f *nicFlags) options(cmd *cobra.Command, args []string) (o device.NICOptions, err error) {
	given := cmd.Flags().Changed
	for _, port := range f.ports {
		if _, err := strconv.ParseUint(port, 10, 16); err == nil && len(f.ports) > 1 {
			return o, fmt.Errorf("--port names the interface; for perftest's TCP port, use -p %s", port)
		}
	}
	switch {
	case len(f.ports) != 1:
		return o, errors.New("a NIC has one interface; give --port IF once")
	case f.tcpPort == 0:
		return o, errors.New("--tcp-port 0: use 1 to 65535")
	}
	o = device.NICOptions{Interface: f.ports[0], TCPPort: f.tcpPort, OnNote: f.watching.note}
	if given("tclass") {
		o.Class = new(wire.TrafficClass(f.tclass))
	}
	if o.Fixed, err = f.fixed(given, args); err != nil {
		return o, err
	} else if o.Fixed != nil {
		f.transfer.QPs = len(o.Fixed.Pairs)
	}
	// A server ignores the client's flags, since perftest's users give both ends the same.
	if len(args) == 0 {
		return o, nil
	}
	o.Send, f.transfer.Server = &f.transfer, args[0]
	if given("duration") && !given("iters") {
		o.Send.Iters = 0
	}
	if _, err := strconv.ParseUint(f.size, 10, 64); err == nil {
		f.size += "B"
	}
	if o.Send.Size, err = units.ParseBytes(f.size); err != nil {
		return o, fmt.Errorf("--size: %w", err)
	}
	if given("rate-limit") {
		if o.Send.Rate, err = units.ParseRate(f.rate); err != nil {
			return o, fmt.Errorf("--rate-limit: %w", err)
		}
		if o.Send.Rate == 0 {
			return o, fmt.Errorf("--rate-limit %s would send nothing; for no limit, leave it out", f.rate)
		}
	}
	return o, nil
}

// fixed is nil without --pair.
func (f *nicFlags) fixed(given func(flag string) bool, args []string) (*device.Fixed, error) {
	address, mac, pairs, err := f.peer.read(given)
	switch {
	case err != nil:
		return nil, err
	case len(pairs) == 0 && (given("peer") || given("peer-mac")):
		return nil, errors.New("--peer and --peer-mac describe the other end of fixed pairs; add --pair, or leave them out")
	case len(pairs) == 0:
		return nil, nil
	case given("qp") || given("tcp-port"):
		return nil, errors.New("--qp and --tcp-port are for perftest's exchange, and with --pair there is none; leave them out")
	case given("peer") == (len(args) > 0):
		return nil, errors.New("fixed pairs need the other end's address, once: as SERVER to send and receive, or with --peer to receive only")
	case len(args) > 0:
		if address, err = netip.ParseAddr(args[0]); err != nil {
			return nil, fmt.Errorf("%q is not an IP address; with --pair give the other end's, such as 10.0.0.2", args[0])
		}
	}
	fixed := &device.Fixed{Peer: address, PeerMAC: mac}
	for _, p := range pairs {
		fixed.Pairs = append(fixed.Pairs, device.Pair(p))
	}
	return fixed, nil
}
