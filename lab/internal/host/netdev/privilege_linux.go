package netdev

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// oldestKernel is the oldest that the tests boot.
const oldestKernel = "6.1"

// ErrVerifier is in the error for an XDP program that the kernel found unsafe.
var ErrVerifier = errors.New("this kernel's verifier refused rocelab's XDP program")

// capability is one of root's privileges.
type capability struct {
	name string
	bit  uint
}

var (
	capSysAdmin = capability{"CAP_SYS_ADMIN", unix.CAP_SYS_ADMIN}
	capNetAdmin = capability{"CAP_NET_ADMIN", unix.CAP_NET_ADMIN}
	capNetRaw   = capability{"CAP_NET_RAW", unix.CAP_NET_RAW}
	capBPF      = capability{"CAP_BPF", unix.CAP_BPF}
	capPerfmon  = capability{"CAP_PERFMON", unix.CAP_PERFMON}
	capOverride = capability{"CAP_DAC_OVERRIDE", unix.CAP_DAC_OVERRIDE}
	capIPCLock  = capability{"CAP_IPC_LOCK", unix.CAP_IPC_LOCK}
)

func (c capability) held() bool {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	return unix.Capget(&header, &sets[0]) == nil && sets[c.bit/32].Effective&(1<<(c.bit%32)) != 0
}

func missing(needed ...capability) (names []string) {
	for _, c := range needed {
		// CAP_SYS_ADMIN includes the two that were split from it.
		if !c.held() && !((c == capBPF || c == capPerfmon) && capSysAdmin.held()) {
			names = append(names, c.name)
		}
	}
	return names
}

// explain turns a refusal by the kernel into what is missing and how to get
// it. needed are the capabilities that the failed step takes.
func explain(err error, needed ...capability) error {
	// A security module's refusal comes without a log.
	verifier, _ := errors.AsType[*ebpf.VerifierError](err)
	switch {
	case err == nil || errors.As(err, &hostError{}):
		return err
	case verifier != nil && len(verifier.Log) > 0 && len(missing(needed...)) == 0:
		return unsupported(fmt.Errorf("%w: %w", ErrVerifier, verifier),
			"the fault is rocelab's, not this host's; please report it with the output of 'rocelab doctor'. The oldest kernel tried is Linux "+oldestKernel)
	case errors.Is(err, unix.EMSGSIZE):
		return unsupported(err, "use Linux 6.6 or later, or a RoCE MTU of 2048 or less on links of MTU 3400 or less")
	case errors.Is(err, unix.EPERM), errors.Is(err, unix.EACCES):
		if names := missing(needed...); len(names) > 0 {
			if verifier != nil {
				// Its log would blame the program, when only the rules are stricter without the capability.
				err = errors.New("the kernel refused the XDP program")
			}
			return unsupported(err, "this process lacks "+strings.Join(names, ", ")+"; run it with sudo")
		}
		return unsupported(err, "a container or a security policy forbids it; run on the host, or in a privileged container")
	case errors.Is(err, unix.EAFNOSUPPORT):
		return unsupported(err, "this kernel has no AF_XDP; it needs CONFIG_XDP_SOCKETS")
	case errors.Is(err, unix.ENOBUFS) && !capIPCLock.held():
		return unsupported(err, "the limit on locked memory is too low; run with sudo or CAP_IPC_LOCK, or raise 'ulimit -l'")
	case errors.Is(err, unix.EMFILE):
		return unsupported(err, "raise the limit on open files, 'ulimit -Hn'")
	case errors.Is(err, unix.ENOSYS), errors.Is(err, ebpf.ErrNotSupported):
		return unsupported(err, "it needs a kernel with CONFIG_BPF_SYSCALL; the oldest tried is Linux "+oldestKernel)
	}
	return err
}

// ExplainLoad says what this host lacks, given the error from loading an XDP program.
func ExplainLoad(err error) error { return explain(err, capNetAdmin, capBPF, capPerfmon) }

// Privileges is what this process may do.
type Privileges struct {
	// Missing names the capabilities that ports need, and it lacks.
	Missing []string
	// LockableBytes is how much memory sockets may lock, or -1 for no limit.
	LockableBytes int64
}

// ReadPrivileges looks at the capabilities and limits of this process.
func ReadPrivileges() Privileges {
	p := Privileges{Missing: missing(capNetAdmin, capNetRaw, capBPF), LockableBytes: -1}
	var limit unix.Rlimit
	if !capIPCLock.held() && unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
		p.LockableBytes = int64(limit.Cur)
	}
	return p
}

// ProblemAndFix takes one of this package's errors apart. The fix may be empty.
func ProblemAndFix(err error) (problem, fix string) {
	var host hostError
	if errors.As(err, &host) {
		return host.cause.Error(), host.fix
	}
	problem, fix, _ = strings.Cut(err.Error(), "; ")
	return problem, fix
}

// hostError is something that this host cannot do.
type hostError struct {
	cause error
	fix   string
}

func unsupported(cause error, fix string) error { return hostError{cause, fix} }

func (e hostError) Error() string { return fmt.Sprintf("%v: %s", e.cause, e.fix) }

func (e hostError) Unwrap() []error { return []error{e.cause, errors.ErrUnsupported} }
