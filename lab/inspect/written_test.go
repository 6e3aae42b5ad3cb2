package inspect

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// This file writes counters out as each vendor prints them. It shares nothing with the readers.

// counts is one port. All of it is in priority 3.
type counts struct {
	peer                                   string
	peerPort                               int // from 0, or -1 on a host
	packets, marks, in, out, drops, storms uint64
	// stormDrops are those of the drops that the watchdog made.
	stormDrops uint64
}

type box struct {
	name  string
	ports []counts
}

type vendor struct {
	port         func(i int) string
	tables, lldp func(w *page, b box)
}

type page struct {
	strings.Builder
	vendor
}

func (w *page) f(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *page) each(b box, write func(port string, c counts)) {
	for i, c := range b.ports {
		write(w.port(i), c)
	}
}

// queues gives a port's counts in queue 3, and zeros in the others.
func (w *page) queues(c counts, write func(q int, c counts)) {
	for q := range 8 {
		write(q, map[int]counts{3: c}[q])
	}
}

func (w *page) far(c counts) string {
	if c.peerPort < 0 {
		return "ens1f0np0"
	}
	return w.port(c.peerPort)
}

func thousands(n uint64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

var vendors = map[string]vendor{
	"sonic": {
		func(i int) string { return fmt.Sprint("Ethernet", 4*i) },
		func(w *page, b box) {
			w.f("admin@%s:~$ show pfc counters", b.name)
			for _, way := range []string{"Rx", "Tx"} {
				w.f("    Port %s    PFC0    PFC1    PFC2    PFC3    PFC4    PFC5    PFC6    PFC7\n-----------%s", way, strings.Repeat("  ------", 8))
				w.each(b, func(p string, c counts) {
					w.f("%11s       0       0       0 %7s       0       0       0       0", p, thousands(map[string]uint64{"Rx": c.in, "Tx": c.out}[way]))
				})
				w.f("")
			}
			w.f("admin@%s:~$ show queue counters", b.name)
			w.each(b, func(p string, c counts) {
				w.f("     Port    TxQ    Counter/pkts    Counter/bytes    Drop/pkts    Drop/bytes\n---------  -----  --------------  ---------------  -----------  ------------")
				w.queues(c, func(q int, c counts) {
					w.f("%s    UC%d %15s %16s %12s %13s", p, q, thousands(c.packets), thousands(c.packets*1000), thousands(c.drops), thousands(c.drops*1000))
				})
				w.f("%s    MC8 N/A N/A N/A N/A\n", p)
			})
			w.f("admin@%s:~$ show queue wredcounters", b.name)
			w.each(b, func(p string, c counts) {
				w.f("     Port    TxQ    WredDrp/pkts    WredDrp/bytes    EcnMarked/pkts    EcnMarked/bytes\n---------  -----  --------------  ---------------  ----------------  -----------------")
				w.queues(c, func(q int, c counts) {
					w.f("%s    UC%d   N/A   N/A %17s %18s", p, q, thousands(c.marks), thousands(c.marks*1000))
				})
			})
			w.f("admin@%s:~$ show pfcwd stats", b.name)
			w.f("      QUEUE       STATUS    STORM DETECTED/RESTORED    TX OK/DROP    RX OK/DROP    TX LAST OK/DROP    RX LAST OK/DROP\n-----------  -----------")
			w.each(b, func(p string, c counts) {
				if c.storms > 0 {
					w.f("%s:3  operational  %d/%[2]d  0/%d  0/0  0/%[3]d  0/0", p, c.storms, c.stormDrops)
				}
			})
		},
		func(w *page, b box) {
			w.f("admin@%s:~$ show lldp table\nCapability codes: (R) Router, (B) Bridge, (O) Other", b.name)
			w.f("LocalPort    RemoteDevice    RemotePortID    Capability    RemotePortDescr\n-----------  --------------  --------------  ------------  -----------------")
			w.each(b, func(p string, c counts) {
				id := w.far(c)
				if c.peerPort >= 0 {
					id = fmt.Sprint("etp", c.peerPort+1)
				}
				w.f("%-12s %-15s %-15s BR            %s", p, c.peer, id, w.far(c))
			})
			w.f("--------------------------------------------------\nTotal entries displayed:  %d", len(b.ports))
		},
	},
	"junos": {
		func(i int) string { return fmt.Sprint("et-0/0/", i) },
		func(w *page, b box) {
			w.f("{master:0}\nops@%s> show interfaces extensive | no-more", b.name)
			w.each(b, func(p string, c counts) {
				w.f("Physical interface: %s, Enabled, Physical link is Up\n  Statistics last cleared: Never\n  Egress queues: 8 supported, 4 in use", p)
				w.f("  Queue counters:       Queued packets  Transmitted packets      Dropped packets\n    0   0   0   0\n    3 %20d %20[1]d %20d", c.packets, c.drops)
				w.f("  Queue number:         Mapped forwarding classes\n    0                   best-effort\n    3                   roce\n  MAC Priority Flow Control Statistics:")
				w.queues(c, func(q int, c counts) { w.f("    Priority :  %d %29d %16d", q, c.in, c.out) })
				w.f("  Priority Flow Control Watchdog Statistics:\n        Detected  Recovered  LastPacketDropCount  TotalPacketDropCount")
				w.queues(c, func(q int, c counts) {
					w.f("    Queue : %d %8d %8[2]d %8d %8[3]d", q, c.storms, c.stormDrops)
				})
				w.f("  Logical interface %s.0 (Index 70)\n", p)
			})
			w.f("ops@%s> show interfaces queue", b.name)
			w.each(b, func(p string, c counts) {
				w.f("Physical interface: %s, Enabled, Physical link is Up\nEgress queues: 8 supported, 4 in use\nQueue: 3, Forwarding classes: roce", p)
				w.f("  Queued:\n    Packets              : %21d   0 pps\n  Transmitted:\n    Packets              : %21d   0 pps", c.packets+c.drops, c.packets)
				w.f("    Tail-dropped packets : Not Available\n    Total-dropped packets: %21d   0 pps\n    ECN-CE packets       : %21d   0 pps", c.drops, c.marks)
			})
		},
		func(w *page, b box) {
			w.f("ops@%s> show lldp neighbors\nLocal Interface    Parent Interface    Chassis Id          Port info          System Name", b.name)
			w.each(b, func(p string, c counts) {
				w.f("%-18s -                   02:00:00:00:00:01   %-18s %s.example.net", p, w.far(c), c.peer)
			})
		},
	},
	"eos": {
		func(i int) string { return fmt.Sprintf("Ethernet%d/1", i+1) },
		func(w *page, b box) {
			short := strings.NewReplacer("Ethernet", "Et").Replace
			w.f("%s#show priority-flow-control counters\nPort          RxPfc          TxPfc", b.name)
			w.each(b, func(p string, c counts) { w.f("%-8s %10d %14d", short(p), c.in, c.out) })
			w.f("%s#show interfaces counters queue\nPort     TxQ   Counter/pkts   Counter/bytes   Drop/pkts   Drop/bytes\n-------  ----  ------------", b.name)
			w.each(b, func(p string, c counts) {
				w.queues(c, func(q int, c counts) {
					w.f("%s  UC%d %12d %12d %12d %12d", short(p), q, c.packets, c.packets*1000, c.drops, c.drops*1000)
				})
			})
			w.f("%s#show qos interfaces ecn counters queue", b.name)
			w.each(b, func(p string, c counts) {
				w.f("%s:\n Tx-Queue    Marked Packets\n---------- ----------------\n   0   -\n   3 %12d\n", p, c.marks)
			})
			w.f("%s#show priority-flow-control counters watchdog\nPort    TxQ  Total times  Total times\n                   stuck    recovered\n------ ---- ------------ ------------", b.name)
			w.each(b, func(p string, c counts) {
				if c.storms > 0 {
					w.f("%s  UC3 %12d %12[2]d", short(p), c.storms)
				}
			})
		},
		func(w *page, b box) {
			w.f("%s#show lldp neighbors\nNumber of table drops    : 0\n\nPort       Neighbor Device ID       Neighbor Port ID    TTL\n---------- ------------------------ ------------------- ---", b.name)
			w.each(b, func(p string, c counts) { w.f("Et%-8s %-24s %-19s 120", p[len("Ethernet"):], c.peer, w.far(c)) })
			w.f("Ma1        oob                      Ethernet7           120")
		},
	},
	"nxos": {
		func(i int) string { return fmt.Sprint("Ethernet1/", i+1) },
		func(w *page, b box) {
			const rule = "+-------------------------------------------------------------+"
			w.f("%s# show interface priority-flow-control\n\nslot  1\n=======\n\n==========\nPort               Mode Oper(VL bmap)  RxPPP      TxPPP\n==========\n", b.name)
			w.each(b, func(p string, c counts) { w.f("%-18s On   On  (8)       %-10d %d", p, c.in, c.out) })
			w.f("%s# show queuing", b.name)
			w.each(b, func(p string, c counts) {
				w.f("Egress Queuing for %s [System]\nQoS-Group# Bandwidth%% PrioLevel\n      3            50         -", p)
				w.queues(c, func(q int, c counts) {
					w.f("%s\n|                    QOS GROUP %d                    |\n%[1]s\n|                           |  Unicast       |Multicast       |\n%[1]s", rule, q)
					w.f("|                   Tx Pkts |%16d|               9|\n| WRED/AFD & Tail Drop Pkts |%16d|               0|\n|                  ECN Pkts |%16d|               0|", c.packets, c.drops, c.marks)
				})
				w.f("%s\n|             CONTROL QOS GROUP              |\n|                   Tx Pkts |     77|     0|\n%[1]s", rule)
				w.f("Ingress Queuing for %s\nQoS-Group#                 Pause\nPer Port Ingress Statistics\nIngress Overflow Drop Pkts     0\nPer Slice Ingress Statistics\nIngress Overflow Drop Pkts     %d", p, c.packets)
				w.f("PFC Statistics\nTxPPP: %d,   RxPPP: %d\n-------\nPFC_COS QOS_Group   TxPause             TxCount   RxPause             RxCount", c.out, c.in)
				w.queues(c, func(q int, c counts) { w.f("      %d         %[1]d  Inactive %19d  Inactive %19d", q, c.out, c.in) })
			})
			w.f("%s# show queuing pfc-queue detail", b.name)
			w.each(b, func(p string, c counts) {
				w.f("%s Interface PFC watchdog: [Enabled]\n%s\n| QOS GROUP 3 [Active] PFC [YES] PFC-COS [3]\n|      Shutdown|%10d|\n|      Restored|%10[3]d|", p, rule, c.storms)
			})
		},
		func(w *page, b box) {
			w.f("%s# show lldp neighbors\nDevice ID            Local Intf      Hold-time  Capability  Port ID", b.name)
			w.each(b, func(p string, c counts) {
				w.f("%s.a-long-domain.example.net\n                     Eth%-12s 120        BR          %s", c.peer, p[len("Ethernet"):], w.far(c))
			})
			w.f("Total entries displayed: %d", len(b.ports))
		},
	},
	"cumulus": {
		func(i int) string { return fmt.Sprint("swp", i+1) },
		func(w *page, b box) {
			w.each(b, func(p string, c counts) {
				w.f("cumulus@%s:mgmt:~$ nv show interface %s qos roce counters\n                    operational  applied\n------------------  -----------  -------", b.name, p)
				w.f("rx-stats\n  rx-non-roce-stats\n    no-buffer-discard  55\n  rx-pfc-stats\n    pause-duration  0\n    pause-packets  %d\n  rx-roce-stats\n    no-buffer-discard  0\n    roce-packets  7", c.in)
				w.f("tx-stats\n  tx-cnp-stats\n    unicast-no-buffer-discard  0\n  tx-ecn-stats\n    ecn-marked-packets  %d\n  tx-pfc-stats\n    pause-packets  %d", c.marks, c.out)
				w.f("  tx-roce-stats\n    roce-bytes  1.50 GB\n    roce-packets  %d\n    unicast-no-buffer-discard  %d", c.packets, c.drops)
				w.f("cumulus@%s:mgmt:~$ nv show interface %s counters qos\nPFC Statistics\n=================", b.name, p)
				w.f("    switch-priority  rx-pause-frames  rx-pause-duration  tx-pause-frames  tx-pause-duration\n    ---------------  ---------------")
				w.queues(c, func(q int, c counts) { w.f("    %-16d %-16d 0 Bytes            %-16d 0", q, c.in, c.out) })
				w.f("\nQos Port Statistics\n======================\n    Counter             Receive  Transmit\n    ------------------  -------  --------\n    ecn-marked-packets  n/a      %d", c.marks)
				w.f("cumulus@%s:mgmt:~$ nv show interface %s qos pfc-watchdog\nPFC WD Status\n=====\n    traffic-class  status    deadlock-count\n    -------------  --------  --------------\n", b.name, p)
				w.queues(c, func(q int, c counts) { w.f("    %d              OK        %d", q, c.storms) })
			})
		},
		func(w *page, b box) {
			w.f("cumulus@%s:mgmt:~$ net show lldp\n\nLocalPort  Speed  Mode     RemoteHost  RemotePort\n---------  -----  -------  ----------  ----------\neth0       1G     Mgmt     oob         swp10", b.name)
			w.each(b, func(p string, c counts) { w.f("%-10s 100G   Default  %-11s %s", p, c.peer, w.far(c)) })
		},
	},
}

// written is the dump of some switches, on top of what they had counted before.
func written(system string, boxes []box, lldp bool, earlier uint64, later bool) string {
	w := &page{vendor: vendors[system]}
	for _, b := range boxes {
		b.ports = slices.Clone(b.ports)
		for i := range b.ports {
			c := &b.ports[i]
			for j, n := range []*uint64{&c.packets, &c.marks, &c.in, &c.out, &c.drops} {
				if !later {
					*n = 0
				}
				*n += earlier * uint64(1+i+j)
			}
			if !later {
				c.storms, c.stormDrops = 0, 0
			}
		}
		if w.tables(w, b); lldp {
			w.lldp(w, b)
		}
	}
	return w.String()
}

func resolved(t *testing.T, name string, settings ...string) *scenario.Scenario {
	base, err := scenario.Builtin(name)
	layers := []*scenario.Layer{base}
	for _, setting := range settings {
		if err == nil {
			base, err = scenario.Set(setting)
			layers = append(layers, base)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Resolve(layers...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// ran runs a built-in scenario, and gives what its switches counted.
func ran(t *testing.T, name string, settings ...string) (*result.Result, []box) {
	s := resolved(t, name, settings...)
	r, err := lab.Run(t.Context(), s, lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var boxes []box
	for _, node := range s.Nodes {
		if node.Host != nil {
			continue
		}
		b := box{name: node.Name}
		for _, port := range node.Ports {
			p := r.Ports[slices.IndexFunc(r.Ports, func(p result.Port) bool { return p.Name == port.Name })]
			// A switch counts a resume as a PFC frame too.
			c := counts{peer: s.Nodes[port.Peer.Node].Name, peerPort: port.Peer.Port, marks: p.CEMarked, drops: p.Drops, stormDrops: p.DropReasons["watchdog"],
				in: p.PauseFramesReceived + p.ResumeFramesReceived, out: p.PauseFrames + p.ResumeFrames}
			if s.Nodes[port.Peer.Node].Host != nil {
				c.peerPort = -1
			}
			for _, q := range p.Priorities {
				if q.Priority == 3 {
					c.packets, c.storms = q.TxFrames, q.WatchdogDetections
				}
			}
			b.ports = append(b.ports, c)
		}
		boxes = append(boxes, b)
	}
	return r, boxes
}
