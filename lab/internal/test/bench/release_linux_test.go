//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"rocelab/lab/internal/test/e2e"
)

// firstRelease is the commit of 0.1.0.
const firstRelease = "9611152"

func buildFirstRelease(t *testing.T) string {
	e2e.Need(t, "git", "tar")
	folder := t.TempDir()
	script := `git -C "$(git rev-parse --show-toplevel)" archive $1 | tar -x -C "$2" && cd "$2" && CGO_ENABLED=0 go build -o rocelab ./cmd/rocelab`
	if out, err := exec.Command("sh", "-c", script, "sh", firstRelease, folder).CombinedOutput(); err != nil {
		t.Fatalf("building 0.1.0 needs a clone that has commit %s: %v\n%s", firstRelease, err, out)
	}
	return filepath.Join(folder, "rocelab")
}

const permutationFile = "testdata/permutation.yaml"

var on1024 = []string{"topology.fat_tree.k=16", "flows=[{pattern: permutation, among: h1..h1024, size: 2MB}]"}

func againstFirstRelease(t *testing.T, out *table) {
	old := buildFirstRelease(t)
	for _, c := range []struct {
		work, file string
		sets       []string
		target     float64
	}{
		{"the 8:1 incast", incastFile, nil, 1.5},
		{"1,000 web-search flows on 32 hosts", "../validation/testdata/web30.yaml", nil, 2},
		{"a permutation of 2 MB flows on 128 hosts", permutationFile, nil, 2.5},
		{"the same on 1,024 hosts", permutationFile, on1024, 2.5},
	} {
		var before, now samples
		for range 7 {
			before.add(runOf(t, old, []int{workCPU}, "sim", c.file, c.sets...).seconds)
			now.add(run(t, "sim", c.file, c.sets...).seconds)
		}
		out.add(line{c.work + ", one core", now.in("s"), "0.1.0: " + before.in("s"), fmt.Sprint(c.target, "x"), before.over(now).atLeast(c.target)})
	}
}

func twoCores(t *testing.T, out *table) {
	needTwoCPUs(t)
	for _, c := range []struct {
		work, file string
		sets       []string
	}{
		{"the permutation on 1,024 hosts", permutationFile, on1024},
		{"1,024 hosts at half load for 0.5 ms", "testdata/fat-tree.yaml", []string{"duration=500us"}},
	} {
		var one, two samples
		for range 5 {
			a, b := run(t, "sim", c.file, c.sets...), runOf(t, e2e.Binary(t), []int{loadCPU, workCPU}, "sim", c.file, c.sets...)
			if one.add(a.seconds); !reflect.DeepEqual(a.Total, b.Total) || a.Emulator.Frames != b.Emulator.Frames {
				t.Errorf("one core gave %+v, and two %+v", a.Total, b.Total)
			}
			two.add(b.seconds)
		}
		out.add(line{c.work + ", two cores", two.in("s"), "one core: " + one.in("s"), "1.6x", one.over(two).atLeast(1.6)})
	}
}

// hindered has the two things that could force a large run into strict order of time.
func hindered(t *testing.T, out *table) {
	short := append([]string{"links=[{between: [h1, edge1], delay: 0}]"}, on1024...)
	var plain, linked, captured samples
	for range 3 {
		plain.add(run(t, "sim", permutationFile, on1024...).seconds)
		linked.add(run(t, "sim", permutationFile, short...).seconds)
		args := append(runArgs("sim", permutationFile, on1024), "--pcap", filepath.Join(t.TempDir(), "h1.pcapng"), "--pcap-port", "h1:edge1")
		captured.add(start(t, []int{workCPU}, args...).outcome(t, 0).seconds)
	}
	beside := "without: " + plain.in("s")
	out.add(line{"the permutation on 1,024 hosts, with one link of no delay", linked.in("s"), beside, "", fmt.Sprintf("%.2fx", linked.over(plain).median())})
	out.add(line{"with a capture of one link", captured.in("s"), beside, "", fmt.Sprintf("%.2fx", captured.over(plain).median())})
}

func allToAll(t *testing.T, out *table) {
	const flows = 1000 * 999
	p := start(t, []int{workCPU}, "run", "testdata/all-to-all.yaml", "--backend", "sim", "--out", t.TempDir())
	peak := p.peakMB()
	p.exits(t, 0)
	out.add(line{"an all-to-all of 1,000 hosts, with its result saved", digits(peak) + " MB", "", "under 2 GB", judge(peak < 2000)})
	out.add(line{"for each flow", digits(peak*1000/flows) + " KB", "", "1.5 KB", judge(peak*1000/flows <= 1.5)})
}
