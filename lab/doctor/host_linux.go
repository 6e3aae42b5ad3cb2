package doctor

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"rocelab/bpf"
	"rocelab/lab/internal/netdev"
)

// jumboMTU carries a RoCE MTU of 4096, in more than one AF_XDP chunk.
const jumboMTU = 4200

// checkHost tries the host. A user who names interfaces can do without namespaces.
func checkHost(forInterfaces bool) []Check {
	privileges := netdev.ReadPrivileges()
	checks := []Check{checkKernel(), checkCapabilities(privileges), checkMemlock(privileges)}
	if len(privileges.Missing) > 0 {
		checks = append(checks, checkNamespaces(forInterfaces))
		for _, id := range []string{"af-xdp", "multi-buffer", "mark"} {
			checks = append(checks, Check{ID: id, Status: Skip, Got: "not tried without the capabilities"})
		}
	} else {
		checks = append(append(checks, checkFrames(forInterfaces)...), checkMark())
	}
	return append(checks, judgeCPUs(runtime.NumCPU(), cpuQuota()), judgeTimers(measureTimers(), clockSource()))
}

// tried is the check of something that either works or gives an error.
func tried(id string, err error, otherwise Status, success string) Check {
	if err == nil {
		return Check{ID: id, Status: OK, Got: success}
	}
	problem, fix := netdev.ProblemAndFix(err)
	return Check{ID: id, Status: otherwise, Got: problem, Fix: fix}
}

// checkKernel only names it: distributions backport, so features are tried and not looked up.
func checkKernel() Check {
	var name unix.Utsname
	err := unix.Uname(&name)
	return tried("kernel", err, Warning, "Linux "+unix.ByteSliceToString(name.Release[:])+" on "+unix.ByteSliceToString(name.Machine[:]))
}

func checkCapabilities(p netdev.Privileges) Check {
	if len(p.Missing) == 0 {
		return Check{ID: "capabilities", Status: OK, Got: "this process may load XDP programs and open raw sockets"}
	}
	return Check{
		ID: "capabilities", Status: Fail, Got: "this process lacks " + strings.Join(p.Missing, ", "),
		Fix: "run rocelab with sudo; in a container, add --privileged",
	}
}

func checkMemlock(p netdev.Privileges) Check {
	// enough is two real-time ports at a RoCE MTU of 4096, or a lab of some 30 hosts.
	const enough = 128 << 20
	if p.LockableBytes < 0 {
		return Check{ID: "memlock", Status: OK, Got: "no limit on the memory that sockets lock"}
	}
	c := Check{ID: "memlock", Status: OK, Got: fmt.Sprintf("sockets may lock %d KiB", p.LockableBytes>>10)}
	if p.LockableBytes < enough {
		c.Status, c.Got = Warning, c.Got+", and each queue of a real-time port takes 10 to 60 MiB"
		c.Fix = "run rocelab with sudo or CAP_IPC_LOCK, or raise 'ulimit -l'"
	}
	return c
}

func checkNamespaces(forInterfaces bool) Check {
	ns, err := netdev.NewNamespace()
	if err == nil {
		defer ns.Close()
		err = netdev.AddVeth(netdev.Veth{A: netdev.End{Namespace: ns, Name: "a"}, B: netdev.End{Namespace: ns, Name: "b"}})
	}
	namespaces := tried("namespaces", err, Fail, "made a network namespace and a veth pair")
	if err != nil {
		namespaces.Got += " (run and up need that; switch, mark and nic do not)"
		if forInterfaces {
			namespaces.Status = Warning
		}
	}
	return namespaces
}

func checkFrames(forInterfaces bool) []Check {
	namespaces := checkNamespaces(forInterfaces)
	if namespaces.Status != OK {
		const why = "not tried without a namespace"
		return []Check{namespaces, {ID: "af-xdp", Status: Skip, Got: why}, {ID: "multi-buffer", Status: Skip, Got: why}}
	}
	plain := tried("af-xdp", netdev.TryLink(0), Fail, "a frame crossed a veth pair through XDP and AF_XDP")
	if plain.Status != OK {
		return []Check{namespaces, plain, {ID: "multi-buffer", Status: Skip, Got: "not tried without AF_XDP"}}
	}
	jumbo := tried("multi-buffer", netdev.TryLink(jumboMTU), Warning, "so did a frame for RoCE MTU 4096")
	if jumbo.Status != OK && jumbo.Fix == "" {
		jumbo.Fix = "use Linux 6.6 or later, or a RoCE MTU of 2048 or less"
	}
	return []Check{namespaces, plain, jumbo}
}

func checkMark() Check {
	marker, err := bpf.NewMarker([2]bpf.MarkPort{}, bpf.MarkSettings{RateBps: 1e9})
	if err == nil {
		defer marker.Close()
		_, err = marker.Counts()
	}
	c := tried("mark", netdev.ExplainLoad(err), Warning, "the in-kernel marker loads and runs")
	if c.Status != OK {
		c.Got += " (mark and check-nic need that; switch and nic do not)"
		c.Fix = cmp.Or(c.Fix, "use Linux 5.18 or later")
	}
	return c
}
