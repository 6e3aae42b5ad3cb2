package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rocelab/lab/internal/host/netdev"
)

func TestTimers(t *testing.T) {
	punctual := slices.Repeat([]time.Duration{60 * time.Microsecond}, 1000)
	for name, c := range map[string]struct {
		late   []time.Duration
		source string
		want   Status
		text   string
	}{
		"punctual":      {punctual, "tsc", OK, "60us at p99"},
		"a short stall": {slices.Concat([]time.Duration{3 * time.Millisecond}, punctual), "tsc", OK, "60us at p99 and 3000us at worst"},
		"a long stall":  {slices.Concat([]time.Duration{20 * time.Millisecond}, punctual), "tsc", Warning, "20000us at worst"},
		"often late":    {slices.Concat(slices.Repeat([]time.Duration{2 * time.Millisecond}, 20), punctual), "", Warning, "2000us at p99"},
		"a slow clock":  {punctual, "hpet", Warning, "hpet"},
	} {
		if got := judgeTimers(c.late, c.source); got.Status != c.want || !strings.Contains(got.Got, c.text) || (got.Fix == "") != (c.want == OK) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestTheTightestQuotaCounts(t *testing.T) {
	root := t.TempDir()
	for group, limit := range map[string]string{"a": "150000 100000", "a/b": "max 100000", "a/b/c": "400000 100000", "free": "max 100000"} {
		if err := os.MkdirAll(filepath.Join(root, group), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, group, "cpu.max"), []byte(limit+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got := judgeCPUs(8, quotaOf(root, "/a/b/c")); got.Status != Warning || !strings.Contains(got.Got, "time of 1.5") {
		t.Errorf("under a quota: %+v", got)
	}
	if got := judgeCPUs(8, quotaOf(root, "/free")); got.Status != OK {
		t.Errorf("with none: %+v", got)
	}
}

func TestMTU(t *testing.T) {
	for mtu, want := range map[int]string{68: "too small", 1119: "too small", 1120: "of 1024", 2144: "of 2048", 4191: "of 2048", 4192: "of 4096", 9000: "of 4096"} {
		if got := judgeMTU(mtu).Got; !strings.Contains(got, want) {
			t.Errorf("MTU %d: %q, want %q", mtu, got, want)
		}
	}
}

// No test has a NIC, so these are made up.
func TestZeroCopyOnANIC(t *testing.T) {
	for want, e := range map[Status]netdev.Examination{
		OK:      {Driver: "ice", Tried: true, Mode: netdev.Mode{Native: true, ZeroCopy: true}},
		Warning: {Driver: "ena", Tried: true, Mode: netdev.Mode{Native: true}},
		Skip:    {Driver: "ice", ModeKnown: true, Mode: netdev.Mode{Native: true, ZeroCopy: true}},
	} {
		if got := judgeZeroCopy(e); got.Status != want {
			t.Errorf("%+v: %+v", e, got)
		}
	}
}
