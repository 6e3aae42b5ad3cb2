//go:build bench

package bench

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"rocelab/lab/internal/test/e2e"
)

var chosen = flag.String("rows", "", "the rows to measure, by name (default: all)")

type row struct {
	name    string
	measure func(*testing.T, *table)
}

var rows = []row{
	{"incast", incast},
	{"release", againstFirstRelease},
	{"cores", twoCores},
	{"hindered", hindered},
	{"memory", allToAll},
	{"fat-tree", fatTree},
	{"all-reduce", allReduce},
	{"lockstep", lockstep},
	{"switch", switchRate},
	{"mark", markRate},
	{"realtime", realtime},
	{"sweep", sweep},
	{"duration", longer},
	{"flows", moreFlows},
	{"hosts", moreHosts},
	{"idle", idle},
	{"leaf-spine", leafSpine},
}

func TestTable(t *testing.T) {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	wanted := strings.Fields(strings.ReplaceAll(*chosen, ",", " "))
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			t.Fatalf("there is no row %q; use some of %s", name, strings.Join(names, " "))
		}
	}
	e2e.Need(t, "taskset")
	e2e.Binary(t)
	host, began := describeHost(t), time.Now()
	var out table
	for _, r := range rows {
		if len(wanted) > 0 && !slices.Contains(wanted, r.name) {
			continue
		}
		fmt.Fprintf(os.Stderr, "%3.0f s  %s\n", time.Since(began).Seconds(), r.name)
		out.row = r.name
		t.Run(r.name, func(t *testing.T) {
			defer func() {
				if t.Skipped() {
					out.add(line{verdict: "not measured: needs root, two CPUs, ip and ethtool"})
				} else if t.Failed() {
					out.add(line{verdict: "failed"})
				}
			}()
			r.measure(t, &out)
		})
	}
	fmt.Printf("\n%s It took %.0f s.\n\n| Row | Work | rocelab | Beside | Target | Result |\n|---|---|---|---|---|---|\n%s\n",
		host, time.Since(began).Seconds(), &out.text)
}

func describeHost(t *testing.T) string {
	var system unix.Utsname
	e2e.Check(t, unix.Uname(&system))
	model := unix.ByteSliceToString(system.Machine[:])
	if m := regexp.MustCompile(`model name\s*: (.*)`).FindStringSubmatch(readFile(t, "/proc/cpuinfo")); m != nil {
		model = m[1]
	}
	return fmt.Sprintf("%s, %d CPUs, Linux %s, load average %s at the start.",
		model, len(cpus), unix.ByteSliceToString(system.Release[:]), strings.Fields(readFile(t, "/proc/loadavg"))[0])
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	e2e.Check(t, err)
	return string(data)
}

type table struct {
	row  string
	text strings.Builder
}

type line struct{ work, figure, beside, target, verdict string }

func (t *table) add(l line) {
	fmt.Fprintf(&t.text, "| %s | %s | %s | %s | %s | %s |\n", t.row, l.work, l.figure, l.beside, l.target, l.verdict)
}

func judge(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

// samples holds one figure from each repeat.
type samples []float64

func (s *samples) add(figure float64) { *s = append(*s, figure) }

func (s samples) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

// in prints the median and the range.
func (s samples) in(unit string) string {
	return fmt.Sprintf("%s %s (%s to %s)", digits(s.median()), unit, digits(slices.Min(s)), digits(slices.Max(s)))
}

// over divides repeat by repeat, since the host drifts less within one than between two.
func (s samples) over(peer samples) (ratios samples) {
	for i := range s {
		ratios.add(s[i] / peer[i])
	}
	return ratios
}

func (s samples) atLeast(target float64) string {
	return fmt.Sprintf("%.2fx, %s", s.median(), judge(s.median() >= target))
}

// noMoreThan is missed if every repeat is above every one of the other's.
func (s samples) noMoreThan(other samples) string {
	return fmt.Sprintf("%.2fx, %s", s.over(other).median(), judge(slices.Min(s) <= slices.Max(other)))
}

// digits keeps three significant ones, without an exponent.
func digits(v float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", v), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
