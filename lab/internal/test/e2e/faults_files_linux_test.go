package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// writers is every flag that writes, each with a command that wants only the path.
var writers = []string{
	"run small.yaml --backend sim --out",
	"run small.yaml --backend xdp --pcap",
	"sweep small.yaml --vary incast=2 --seeds 1 --out",
	"report kept --out",
	oneCheck + " --backend sim --out",
	oneCheck + " --backend sim --pcap",
	oneCheck + " --backend sim --junit",
	oneCheck + " --backend sim --fingerprint",
	"switch --port p1 --port p2 --duration 20ms --pcap",
	"nic --port p3 --duration 20ms --pcap",
	"up lab.yaml --duration 20ms --out",
	"up lab.yaml --duration 20ms --pcap",
}

// script runs a line of shell in which rocelab is a command.
func (b *bench) script(line string) *Process {
	b.t.Helper()
	return b.spawn("sh", "-c", "PATH=/run/bin:$PATH; "+line)
}

// refuses wants exit status 2, and a message with these words.
func (b *bench) refuses(line, words string) {
	b.t.Helper()
	if r := b.script(line).Wait(); r.Status != 2 || !strings.Contains(r.Stderr, words) {
		b.t.Errorf("want status 2 and %q: %v", words, r)
	}
}

func eachWriter(t *testing.T, try func(b *bench, command string, folder bool)) {
	t.Parallel()
	b, _ := newLabHost(t)
	b.script("rocelab run small.yaml --backend sim --out kept").Wait().MustSucceed(t)
	for _, command := range writers {
		try(b, "rocelab "+command, strings.HasSuffix(command, "--out"))
	}
}

func TestFilesWrittenUnderSudoAreTheCallers(t *testing.T) {
	eachWriter(t, func(b *bench, command string, folder bool) {
		path := "made"
		if folder {
			path = "made/and/below"
		}
		b.script(fmt.Sprintf("SUDO_UID=%d SUDO_GID=%d %s %s", ordinaryUser, ordinaryUser+1, command, path)).Wait().MustSucceed(t)
		if got, want := b.sh(`find made -printf '%U:%G\n' | sort -u; rm -r made`), fmt.Sprintf("%d:%d\n", ordinaryUser, ordinaryUser+1); got != want {
			t.Errorf("%s: the owners are %q", command, got)
		}
	})
}

func TestNoVerbFollowsALinkOrReplacesAStrangersFile(t *testing.T) {
	eachWriter(t, func(b *bench, command string, folder bool) {
		b.sh(fmt.Sprintf(`rm -rf theirs planted way; mkdir theirs planted; echo precious > theirs/report.html
			ln -s ../theirs/report.html planted/report.html; ln -s theirs way; chown -h %d way`, ordinaryUser))
		b.refuses(command+" way/new", "symbolic link")
		if folder {
			b.refuses(command+" planted", "symbolic link")
			b.refuses(command+" theirs", "is in the way")
		} else {
			b.refuses(command+" planted/report.html", "symbolic link")
		}
		if got := b.sh("ls -A theirs planted | xargs; cat theirs/*"); got != "planted: report.html theirs: report.html\nprecious\n" {
			t.Errorf("%s left %q", command, got)
		}
	})
}

func TestAFullDiskLeavesNoHalfFile(t *testing.T) {
	eachWriter(t, func(b *bench, command string, folder bool) {
		// A folder is tried before the work, so give it the room to fail only at the end.
		pages := 1
		if folder {
			pages = 4
		}
		// Only a file of its own kind is replaced.
		flag := command[strings.LastIndex(command, " ")+1:]
		old := map[string]string{"--pcap": "\n\r\r\n", "--junit": "<?xml", "--fingerprint": "# A NIC as"}[flag] + " precious\n"
		b.sh(fmt.Sprintf("mkdir -p disk; mount -t tmpfs -o nr_blocks=%d full disk; printf '%s' > disk/old", pages, old))
		path := "disk/old"
		if folder {
			path = "disk/out"
		}
		b.refuses(command+" "+path, "no space left")
		if strings.Contains(command, "sweep") {
			// It keeps its plan and the runs that are done, and resumes from them.
			b.sh("rm -rf mine; mv disk/out mine; test $(ls mine | xargs | tr ' ' ,) = rocelab.json,runs.jsonl,sweep.json")
			if r := b.script(command + " mine").Wait().MustSucceed(t); !strings.Contains(r.Stderr, "resuming with 1 of 1") {
				t.Error(r)
			}
		}
		if got := b.sh("find disk -type f; cat disk/old; umount disk"); got != "disk/old\n"+old {
			t.Errorf("%s left %q", command, got)
		}
	})
}

func TestLostOutputIsAnError(t *testing.T) {
	t.Parallel()
	b, _ := newLabHost(t)
	b.script("mkfifo pipe; rocelab run small.yaml --backend sim --out kept --pcap a.pcapng").Wait().MustSucceed(t)
	for i, command := range []string{
		"--help", "completion bash", "version", "scenarios", "scenarios --schema", "run small.yaml --json", "report kept", "lint small.yaml",
		"inspect a.pcapng", "import leaf.json", "sweep small.yaml --vary incast=2 --seeds 1", quickTune, oneCheck + " --backend sim", "doctor",
		"switch --port p1 --port p2 --duration 20ms", "mark --port p1 --port p2 --set link.rate=1Gbps --duration 20ms --json",
		"nic --port p3 --duration 20ms --json-lines", "up lab.yaml --duration 20ms", "up lab.yaml --detach", "down",
	} {
		b.refuses("exec 3<>pipe 4>pipe 3<&-; rocelab "+command+" >&4", "broken pipe")
		if i%4 == 0 {
			b.refuses("rocelab "+command+" >/dev/full", "no space left")
		}
		if left := b.leftovers(); left != "/run/bin/rocelab\n" {
			t.Errorf("%s left in /run:\n%s", command, left)
		}
	}
}
