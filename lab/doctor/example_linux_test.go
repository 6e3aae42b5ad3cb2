package doctor_test

import (
	"testing"

	"rocelab/lab/internal/test/e2e"
)

func TestExample(t *testing.T) {
	e2e.RunExample(t, Example, `driver, ok: veth(?s:.*)xdp-mode, ok: native(?s:.*)\n0 failed\n`)
}
