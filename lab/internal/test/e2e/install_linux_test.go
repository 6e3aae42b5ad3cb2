//go:build release

package e2e

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/go/packages"
)

// shellIn is Node.Shell with time for a cold build, and with the network from which Go gets modules.
func shellIn(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &stderr, time.Second
	cmd.Env = append(os.Environ(), "MAKEFLAGS=", "MAINTAINER=")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, stderr.String())
	}
	return string(out)
}

// runsItsMainJob runs the start of the built-in incast in a root that holds only what was installed, /proc and /sys.
func runsItsMainJob(t *testing.T, root, binary string) {
	t.Helper()
	n := NewNode(t)
	type document struct {
		Backend, Verdict string
		Total            map[string]float64
		Emulator         struct{ Frames int }
	}
	run := func(user int) *Process {
		const script = `root=$1 user=$2; shift 2; mkdir -p "$root/proc" "$root/sys" "$root/$user"; chown $user "$root/$user"
			mount -t proc proc "$root/proc"; mount -r -t sysfs sys "$root/sys"
			exec chroot --userspec $user:$user --groups '' "$root" "$@"`
		return n.Spawn("unshare", "--mount", "sh", "-ec", script, "sh", root, fmt.Sprint(user),
			binary, "run", "--json", "--out", fmt.Sprintf("/%d/out", user), "--set", "duration=2ms", "--set", "warmup=0")
	}
	first, second := run(0), run(ordinaryUser)
	asRoot, asOther := JSON[document](t, first.Wait().MustSucceed(t)), JSON[document](t, second.Wait().MustSucceed(t))
	if asRoot.Backend != "xdp" || asOther.Backend != "sim" || asRoot.Emulator.Frames == 0 || asRoot.Total["cnps"] == 0 ||
		fmt.Sprint(asRoot.Verdict, asRoot.Total) != fmt.Sprint(asOther.Verdict, asOther.Total) {
		t.Errorf("as root: %+v\nas a user: %+v\n%s", asRoot, asOther, first.Stderr())
	}
	shellIn(t, root, fmt.Sprintf("test -s 0/out/report.html; test -s %d/out/report.html; rm -r 0 %[1]d; rmdir proc sys", ordinaryUser))
}

// hasItsTrimmings tries what lies beside the binary.
func hasItsTrimmings(t *testing.T, prefix, version string) {
	t.Helper()
	binary, err := elf.Open(prefix + "/bin/rocelab")
	Check(t, err)
	defer binary.Close()
	if binary.Section(".interp") != nil || binary.Section(".dynamic") != nil {
		t.Error("the binary is not static")
	}
	if got := shellIn(t, prefix, "bin/rocelab version"); !strings.HasPrefix(got, "rocelab "+version+" (") {
		t.Errorf("got %q, want version %s", got, version)
	}
	shellIn(t, prefix, `bin/rocelab scenarios --schema | cmp - share/rocelab/scenario.schema.json
		grep -q '^#compdef rocelab' share/zsh/*/_rocelab; grep -q '^complete -c rocelab' share/fish/vendor_completions.d/rocelab.fish
		test -s share/doc/rocelab/docs/install.md; test -s share/rocelab/simulator/example/bench.sv; test -z "$(find . ! -perm -004 -o -perm /6022)"`)
	const tab = `set +eu; . /usr/share/bash-completion/bash_completion; . share/bash-completion/completions/rocelab; PATH=$PWD/bin:$PATH
		COMP_LINE='rocelab run victim'; COMP_WORDS=($COMP_LINE) COMP_CWORD=2 COMP_POINT=${#COMP_LINE}; __start_rocelab; echo "${COMPREPLY[@]}"`
	if got := shellIn(t, prefix, tab); got != "victim-flow\n" {
		t.Errorf("bash completes to %q", got)
	}

	page := shellIn(t, prefix, "gzip -dcf share/man/man1/rocelab.1* | groff -man -ww -Tascii -P-cbou 2>&1")
	if strings.Contains(page, "troff:") || !strings.Contains(page, "rocelab "+version) {
		t.Errorf("the man page:\n%s", page)
	}
	for _, verb := range strings.Fields(shellIn(t, prefix, "bin/rocelab __completeNoDesc '' | grep -vxE 'help|completion|:.*'")) {
		section := regexp.MustCompile(`(?m)^   rocelab ` + verb + `\b.*\n(\n|    .*\n)+`).FindString(page)
		for _, flag := range strings.Fields(shellIn(t, prefix, "bin/rocelab __completeNoDesc "+verb+" -- | grep -vxE -e '--help|:.*'")) {
			if !strings.Contains(section, flag) {
				t.Errorf("the man page lacks %s %s", verb, flag)
			}
		}
	}
}

// TestInstall starts from a clone, and so sees only what is committed.
func TestInstall(t *testing.T) {
	NewNode(t)
	Need(t, "git", "make", "dpkg", "groff", "chroot", "unshare")
	if _, err := os.Stat("/usr/share/bash-completion/bash_completion"); err != nil {
		t.Skip("needs bash-completion")
	}
	source, err := moduleRoot()
	Check(t, err)
	dir := t.TempDir()
	shellIn(t, dir, fmt.Sprintf(`git clone -q 'file://%s' clone; cd clone
		git config user.name 'Test User'; git config user.email test@example.org
		make; umask 077; make dist PLATFORMS=linux/%s; mv dist ..
		# As under sudo, where root has no Go.
		mkdir ../no-go; ln -s /bin/false ../no-go/go; PATH=$PWD/../no-go:$PATH make install DESTDIR="$PWD/../from source" PREFIX=/opt/lab
		cd ../dist; sha256sum --strict -c SHA256SUMS; test $(wc -l < SHA256SUMS) = 2`, source, runtime.GOARCH))
	version := strings.TrimSpace(shellIn(t, dir, "dpkg-deb -f dist/*.deb Version"))
	shellIn(t, dir+"/clone", fmt.Sprintf(`[[ %[1]s = *.g$(git rev-parse --short=7 HEAD) ]] || git tag --points-at HEAD | grep -qx v%[1]s`, version))

	t.Run("deb", func(t *testing.T) {
		if got := shellIn(t, dir, "dpkg-deb -f dist/*.deb Maintainer"); got != "Test User <test@example.org>\n" {
			t.Errorf("the maintainer is %q", got)
		}
		const dpkg = `dpkg --root "$PWD/debian" --log /dev/null `
		shellIn(t, dir, "umask 022; mkdir -p debian/var/lib/dpkg; "+dpkg+"-i dist/*.deb; test -z \"$("+dpkg+"--verify rocelab)\"")
		hasItsTrimmings(t, dir+"/debian/usr", version)
		shellIn(t, dir, "grep -q '^==== github.com/cilium/ebpf' debian/usr/share/doc/rocelab/third-party-notices.txt")
		runsItsMainJob(t, dir+"/debian", "/usr/bin/rocelab")
		if left := shellIn(t, dir, dpkg+"--purge rocelab >&2; ls -A debian"); left != "var\n" {
			t.Errorf("purging left %q", left)
		}
	})
	t.Run("tarball", func(t *testing.T) {
		shellIn(t, dir, "mkdir -m 755 unpacked; tar -xf dist/*.tar.gz -C unpacked --strip-components 1 --no-overwrite-dir")
		hasItsTrimmings(t, dir+"/unpacked", version)
		runsItsMainJob(t, dir+"/unpacked", "/bin/rocelab")
	})
	t.Run("source", func(t *testing.T) {
		root := filepath.Join(dir, "from source")
		hasItsTrimmings(t, root+"/opt/lab", version)
		runsItsMainJob(t, root, "/opt/lab/bin/rocelab")
		if left := shellIn(t, root, `touch opt/lab/bin/other; make -sC ../clone uninstall DESTDIR="$PWD" PREFIX=/opt/lab; find . -type f -o -name rocelab`); left != "./opt/lab/bin/other\n" {
			t.Errorf("uninstalling left %q", left)
		}
	})
}

// TestInstallWouldBuildElsewhere checks types from source. go vet would compile
// every dependency for each platform, which costs as much as a build.
func TestInstallWouldBuildElsewhere(t *testing.T) {
	for _, platform := range []string{"linux/amd64", "linux/arm64", "darwin/arm64"} {
		system, arch, _ := strings.Cut(platform, "/")
		if system == runtime.GOOS && arch == runtime.GOARCH {
			continue
		}
		loaded, err := packages.Load(&packages.Config{
			Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes | packages.NeedSyntax,
			Env:  append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0"),
		}, "rocelab/cmd/rocelab")
		Check(t, err)
		for p := range packages.Postorder(loaded) {
			for _, err := range p.Errors {
				t.Errorf("%s: %v", platform, err)
			}
		}
	}
}
