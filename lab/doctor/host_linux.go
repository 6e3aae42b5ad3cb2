package doctor

import (
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"rocelab/bpf"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/words"
)

// jumboMTU carries a RoCE MTU of 4096, in more than one AF_XDP chunk.
const jumboMTU = 4200

// checkHost tries the host. A user who names interfaces can do without namespaces.
// locked is the memory that ports on those take.
func checkHost(forInterfaces bool, locked int64) []Check {
	privileges := netdev.ReadPrivileges()
	checks := []Check{checkKernel(), checkCapabilities(privileges), checkMemlock(privileges, locked)}
	if len(privileges.Missing) > 0 {
		checks = append(checks, checkNamespaces(forInterfaces))
		for _, id := range []string{words.AFXDP, words.MultiBuffer, words.NIC, words.Mark, words.CheckNIC} {
			checks = append(checks, Check{ID: id, Status: Skip, Got: "not tried without the capabilities"})
		}
	} else {
		checks = append(append(checks, checkFrames(forInterfaces)...), checkPrograms()...)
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
	return tried(words.Kernel, err, Warning, "Linux "+unix.ByteSliceToString(name.Release[:])+" on "+unix.ByteSliceToString(name.Machine[:]))
}

func checkCapabilities(p netdev.Privileges) Check {
	if len(p.Missing) == 0 {
		return Check{ID: words.Capabilities, Status: OK, Got: "this process may load XDP programs and open raw sockets"}
	}
	return Check{
		ID: words.Capabilities, Status: Fail, Got: "this process lacks " + strings.Join(p.Missing, ", "),
		Fix: "run rocelab with sudo; in a container, add --privileged",
	}
}

// checkMemlock holds the limit against what ports on the named interfaces lock, or else against two large ones.
func checkMemlock(p netdev.Privileges, locked int64) Check {
	if p.LockableBytes < 0 {
		return Check{ID: words.Memlock, Status: OK, Got: "no limit on the memory that sockets lock"}
	}
	ports := "ports on these interfaces"
	if locked == 0 {
		// Most drivers make a queue for each CPU.
		queues := max(runtime.NumCPU(), 32)
		locked, ports = 2*netdev.LockedMemory(queues, jumboMTU), fmt.Sprintf("two ports of %d queues at MTU %d", queues, jumboMTU)
	}
	c := Check{ID: words.Memlock, Status: OK, Got: fmt.Sprintf("sockets may lock %d KiB, and %s take %d KiB", p.LockableBytes>>10, ports, locked>>10)}
	if p.LockableBytes < locked {
		c.Status, c.Fix = Warning, fmt.Sprintf("run rocelab with sudo or CAP_IPC_LOCK, or after 'ulimit -l %d'", locked>>10)
	}
	return c
}

func checkNamespaces(forInterfaces bool) Check {
	ns, err := netdev.NewNamespace()
	if err == nil {
		defer ns.Close()
		err = netdev.AddVeth(netdev.Veth{A: netdev.End{Namespace: ns, Name: "a"}, B: netdev.End{Namespace: ns, Name: "b"}})
	}
	namespaces := tried(words.Namespaces, err, Fail, "made a network namespace and a veth pair")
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
		return []Check{namespaces, {ID: words.AFXDP, Status: Skip, Got: why}, {ID: words.MultiBuffer, Status: Skip, Got: why}}
	}
	plain := tried(words.AFXDP, netdev.TryLink(0), Fail, "a frame crossed a veth pair through XDP and AF_XDP")
	if plain.Status != OK {
		return []Check{namespaces, plain, {ID: words.MultiBuffer, Status: Skip, Got: "not tried without AF_XDP"}}
	}
	jumbo := tried(words.MultiBuffer, netdev.TryLink(jumboMTU), Warning, "so did a frame for RoCE MTU 4096")
	return []Check{namespaces, plain, jumbo}
}

// checkPrograms loads the XDP programs that checkFrames does not. Each is named after its verb.
func checkPrograms() []Check {
	steer, err := bpf.NewSteer(bpf.SteerOptions{Only: []netip.Addr{netip.IPv6Unspecified()}})
	if err == nil {
		err = steer.Close()
	}
	nic := judgeProgram(words.NIC, err, "the filter that leaves the host its own traffic loads")

	marker, err := bpf.NewMarker([2]bpf.MarkPort{}, bpf.MarkSettings{RateBps: 1e9})
	if err == nil {
		_, err = marker.Counts()
		err = errors.Join(err, marker.Close())
	}
	mark := judgeProgram(words.Mark, err, "the in-kernel marker loads and runs")

	probe, err := bpf.NewProbe([2]int{})
	if err == nil {
		err = probe.Close()
	}
	return []Check{nic, mark, judgeProgram(words.CheckNIC, err, "the probe loads")}
}

// judgeProgram only warns of a missing privilege, since the other verbs do without it.
func judgeProgram(id string, err error, success string) Check {
	err = netdev.ExplainLoad(err)
	c := tried(id, err, Warning, success)
	if err != nil {
		c.Got += " (" + id + " needs that)"
	}
	if errors.Is(err, netdev.ErrVerifier) {
		c.Status = Fail
	}
	return c
}
