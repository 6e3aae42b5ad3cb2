package device_test

import (
	"testing"

	"rocelab/lab/internal/test/e2e"
)

func TestExample(t *testing.T) {
	e2e.RunExample(t, ExampleStartSwitch, `p1 at 100Mbps: [1-9]\d* frames in, 0 dropped\np2 at 100Mbps: \d+ frames in, 0 dropped\n`)
}
