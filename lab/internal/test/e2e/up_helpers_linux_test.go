package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"rocelab/lab/result"
)

// bench is a node with a /run of its own, so that the names of its labs and
// namespaces meet no others, and 'rocelab down' finds only those.
type bench struct {
	*Node
	holder *Process
	dir    string
}

func newBench(t *testing.T) *bench {
	t.Helper()
	b := &bench{Node: NewNode(t), dir: t.TempDir()}
	Need(t, "unshare", "nsenter", "ping")
	b.holder = b.Spawn("unshare", "--mount", "sh", "-ec", `mount -t tmpfs run /run; cd "$0"; echo mounted; exec sleep infinity`, b.dir)
	b.holder.Await("mounted")
	t.Cleanup(func() { b.rocelab("down") })
	return b
}

func (b *bench) spawn(args ...string) *Process {
	b.t.Helper()
	return b.Spawn("nsenter", append([]string{"--target", strconv.Itoa(b.holder.PID()), "--mount", "--wd"}, args...)...)
}

func (b *bench) launch(args ...string) *Process {
	b.t.Helper()
	return b.spawn(append([]string{Binary(b.t)}, args...)...)
}

func (b *bench) rocelab(args ...string) Result {
	b.t.Helper()
	return b.launch(args...).Wait()
}

func (b *bench) up(args ...string) *Process {
	b.t.Helper()
	p := b.launch(append([]string{"up"}, args...)...)
	p.Await("rocelab: ready")
	return p
}

func (b *bench) sh(script string) string {
	b.t.Helper()
	return b.spawn("sh", "-ec", script).Wait().MustSucceed(b.t).Stdout
}

func (b *bench) write(name, text string) {
	b.t.Helper()
	Check(b.t, os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o644))
}

// leftovers lists the names of namespaces and the records and sockets of labs.
func (b *bench) leftovers() string {
	b.t.Helper()
	return b.sh("find /run ! -type d | sort")
}

// figure is the sum of the numbers at a path into a result.
func figure(t *testing.T, r *result.Result, key string) (sum float64) {
	t.Helper()
	values, err := r.Lookup(key)
	Check(t, err)
	for _, v := range values {
		if v.Number == nil {
			t.Fatalf("%s is %v", key, v)
		}
		sum += *v.Number
	}
	return sum
}
