//go:build guests

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// outcome is what a verb does on one kernel, driver and MTU, in the words of docs/kernels.md.
type outcome string

const (
	native  outcome = "native"
	generic outcome = "generic"
	// refused is for want of multi-buffer AF_XDP.
	refused outcome = "refused"
	// notRun is for 'run', which makes its own veths.
	notRun outcome = "-"
)

// setup is a row of the matrix.
type setup struct {
	kernel Kernel
	driver string
	mtu    int
	// sockets is the outcome of the verbs that use AF_XDP, and inKernel of those that forward within XDP.
	sockets, inKernel outcome
}

var matrix = []setup{
	{Linux61, "veth", 1500, native, native},
	{Linux61, "veth", 4200, refused, generic},
	{Linux61, "virtio_net", 1500, native, native},
	{Linux61, "virtio_net", 4200, refused, generic},
	{Linux61, "e1000", 1500, generic, generic},
	{Linux61, "e1000", 4200, refused, generic},
	{Linux612, "veth", 1500, native, native},
	{Linux612, "veth", 4200, native, native},
	{Linux612, "virtio_net", 1500, native, native},
	{Linux612, "virtio_net", 4200, native, native},
	{Linux612, "e1000", 1500, generic, generic},
	{Linux612, "e1000", 4200, generic, generic},
}

func (s setup) roceMTU() int {
	if s.mtu == 4200 {
		return 4096
	}
	return 1024
}

// cell is one verb on one setup.
type cell struct {
	rig
	setup
	want outcome
}

// columns are the verbs, each with its test and the outcome that it must have.
var columns = []struct {
	verb string
	test func(cell)
	want func(setup) outcome
}{
	{"doctor", cell.testDoctor, onSockets},
	{"run", cell.testRun, onOwnVeths},
	{"switch", cell.testSwitch, onSockets},
	{"nic", cell.testNIC, onSockets},
	{"up", cell.testUp, onSockets},
	{"mark", cell.testMark, inKernel},
	{"check-nic", cell.testCheckNIC, inKernel},
}

func onSockets(s setup) outcome { return s.sockets }
func inKernel(s setup) outcome  { return s.inKernel }

func onOwnVeths(s setup) outcome {
	if s.driver != "veth" {
		return notRun
	}
	return s.sockets
}

// A part runs alone, as with -run GuestMatrix/^6.1$/veth/4200/mark.
func TestGuestMatrix(t *testing.T) {
	for _, kernel := range []Kernel{Linux61, Linux612} {
		t.Run(string(kernel), func(t *testing.T) {
			t.Parallel()
			r := bootRig(t, kernel)
			release := r.guest.Shell("uname -r")
			if t.Log(release); !strings.HasPrefix(release, string(kernel)+".") {
				t.Fatal("Debian's package holds another series of Linux")
			}
			if kernel == Linux61 {
				t.Run("red", func(t *testing.T) { r.within(t).testRED() })
			}
			for _, s := range matrix {
				if s.kernel == kernel {
					t.Run(fmt.Sprintf("%s/%d", s.driver, s.mtu), func(t *testing.T) { s.test(r.within(t)) })
				}
			}
		})
	}
}

func (s setup) test(r rig) {
	r.guest.Shell(fmt.Sprint("rig ", s.driver, " ", s.mtu))
	for _, column := range columns {
		if want := column.want(s); want != notRun {
			r.t.Run(column.verb, func(t *testing.T) { column.test(cell{r.within(t), s, want}) })
		}
	}
	if links := r.guest.Shell("ip -n mid link; ip -n a link"); strings.Contains(links, "xdp") {
		r.t.Errorf("a verb left its program behind:\n%s", links)
	}
}

func TestGuestMatrixIsTheTableInTheDocs(t *testing.T) {
	table := "\n\n| Linux | Driver | MTU |"
	for _, column := range columns {
		table += " `" + column.verb + "` |"
	}
	table += "\n" + strings.Repeat("|---", 3+len(columns)) + "|\n"
	for _, s := range matrix {
		table += fmt.Sprintf("| %s | %s | %d |", s.kernel, s.driver, s.mtu)
		for _, column := range columns {
			table += fmt.Sprintf(" %s |", column.want(s))
		}
		table += "\n"
	}
	page, err := os.ReadFile("../../../../docs/kernels.md")
	Check(t, err)
	if !strings.Contains(string(page), table+"\n") {
		t.Errorf("docs/kernels.md must have this table:%s", table)
	}
}
