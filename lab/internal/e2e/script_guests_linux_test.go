//go:build guests

package e2e

import (
	"flag"
	"fmt"
	"os"
	"testing"
)

var (
	scriptKernel = flag.String("kernel", string(Linux61), "the kernel that TestScriptInGuest boots")
	scriptPath   = flag.String("script", "", "the shell script that TestScriptInGuest runs")
	rigBinary    = flag.String("binary", "", "a static rocelab to run inside guests, in place of this tree's")
)

// bootRig boots a guest with rocelab inside.
func bootRig(t *testing.T, kernel Kernel) *Guest {
	t.Helper()
	n, binary := NewNode(t), *rigBinary
	if binary == "" {
		binary = Binary(t)
	}
	return n.Boot(GuestConfig{Kernel: kernel, Rig: binary})[0]
}

// This is 'make guest', for looking into a fault by hand.
func TestScriptInGuest(t *testing.T) {
	if *scriptPath == "" {
		t.Skip("needs -script")
	}
	if guestImages[Kernel(*scriptKernel)] == nil {
		t.Fatalf("the kernels are %s and %s, not %s", Linux61, Linux612, *scriptKernel)
	}
	script, err := os.ReadFile(*scriptPath)
	Check(t, err)
	result := bootRig(t, Kernel(*scriptKernel)).Start(string(script)).Wait()
	fmt.Print(result.Stdout)
	if result.Status != 0 {
		t.Errorf("exit status %d", result.Status)
	}
}
