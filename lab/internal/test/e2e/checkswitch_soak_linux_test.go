//go:build release

package e2e

import (
	"fmt"
	"testing"
)

// It logs the figures of docs/check-switch.md.
func TestSoakCheckSwitchOverVeths(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { measureRandomSwitch(t, 100+seed, 10, true) })
	}
}
