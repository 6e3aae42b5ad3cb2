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
)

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
	result := bootRig(t, Kernel(*scriptKernel)).guest.Start(string(script)).Wait()
	fmt.Print(result.Stdout)
	if result.Status != 0 {
		t.Errorf("exit status %d", result.Status)
	}
}
