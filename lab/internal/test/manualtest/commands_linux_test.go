package manualtest

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rocelab/lab/internal/test/e2e"
)

const inconclusive = 4

// tools are what pages use beyond a base system.
var tools = regexp.MustCompile(`(?m)(?:^|\s)(iperf3|jq|parallel|ping|sysctl|tcpdump|tshark) `)

// A reader follows a page's steps.
type reader struct {
	*machine
	running []*terminal
	last    *terminal // nil if there is no output to show
	spoiled bool      // by the host, in the last step
}

func follow(t *testing.T, p *page) error {
	withRoot := false
	for i := range p.steps {
		s := &p.steps[i]
		if s.kind == "hosts" {
			if err := s.borrow(); err != nil {
				return fmt.Errorf("%s: %w", s.place, err)
			}
		}
		if s.kind == "given" || s.kind == "sh" && s.notRun == "" {
			withRoot = withRoot || strings.Contains(s.text, "sudo ") || s.kind == "given" && strings.Contains(s.text, "ip ")
			for _, tool := range tools.FindAllStringSubmatch(s.text, -1) {
				e2e.Need(t, tool[1])
			}
		}
	}
	r := reader{machine: newMachine(t, withRoot)}
	for _, s := range p.steps {
		if err := r.take(s); err != nil {
			return err
		}
	}
	for _, term := range slices.Backward(r.running) {
		term.signal(syscall.SIGINT)
		if err := r.await(step{snippet: snippet{place: "the end of " + p.path}}, term); err != nil {
			return err
		}
	}
	return nil
}

// borrow makes the step the first sh block of the page that it names.
func (s *step) borrow() error {
	source, err := os.ReadFile(path.Join(root, "docs", s.text))
	if err != nil {
		return err
	}
	other, err := parse(path.Join("docs", s.text), source)
	i := slices.IndexFunc(other.steps, func(s step) bool { return s.kind == "sh" })
	if i < 0 {
		return fmt.Errorf("%s has no sh block", s.text)
	}
	*s = other.steps[i]
	return err
}

func (r *reader) take(s step) error {
	switch {
	case s.notRun != "":
		r.t.Logf("%s is not run: %s", s.place, s.notRun)
		r.last = nil
	case s.save != "":
		return os.WriteFile(path.Join(r.folder, s.save), []byte(s.text), 0o644)
	case s.kind == "given":
		return r.await(s, r.start("PATH=$ROOT_PATH\n"+s.text))
	case s.kind == "sh" && s.staysRunning:
		term := r.start(s.text)
		if !term.until(func() bool { return strings.Contains(term.output(), "rocelab: ready\n") }) {
			return fmt.Errorf("%s: it was never ready:\n%s", s.place, term.output())
		}
		r.running, r.last, r.spoiled = append(r.running, term), term, false
	case s.kind == "sh":
		return r.await(s, r.start(s.text))
	case s.kind == "stop" || s.kind == "await":
		term, err := r.find(s.place, s.text)
		if err != nil {
			return err
		}
		r.running = slices.DeleteFunc(r.running, func(other *terminal) bool { return other == term })
		if s.kind == "stop" {
			term.signal(syscall.SIGINT)
		}
		return r.await(s, term)
	case s.kind == "text":
		return r.compare(s)
	}
	return nil
}

func (r *reader) find(place, words string) (*terminal, error) {
	i := slices.IndexFunc(r.running, func(term *terminal) bool { return strings.Contains(term.script, words) })
	if i < 0 {
		return nil, fmt.Errorf("%s: no running block has %q", place, words)
	}
	return r.running[i], nil
}

func (r *reader) await(s step, term *terminal) error {
	if !term.until(term.hasEnded) {
		return fmt.Errorf("%s: it does not end:\n%s%s", s.place, term.script, term.output())
	}
	status := term.cmd.ProcessState.ExitCode()
	r.last, r.spoiled = term, s.realTime && status == inconclusive
	if status != s.exit && !r.spoiled {
		return fmt.Errorf("%s: exit status %d, want %d:\n%s%s", s.place, status, s.exit, term.script, term.output())
	}
	return nil
}

func (r *reader) compare(s step) (err error) {
	term := r.last
	switch {
	case s.outputOf != "":
		if term, err = r.find(s.place, s.outputOf); err != nil {
			return err
		}
	case term == nil:
		return fmt.Errorf("%s: this output follows no command that was run", s.place)
	case r.spoiled:
		r.t.Logf("%s is not compared, since the run was inconclusive:\n%s", s.place, term.output())
		return nil
	}
	term.until(func() bool { err = s.appears(term.output()); return err == nil })
	return err
}

func TestCommandsRun(t *testing.T) {
	for _, p := range manual(t) {
		t.Run(path.Base(p.path), func(t *testing.T) {
			t.Parallel()
			if err := follow(t, p); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestABrokenPageFails(t *testing.T) {
	const ports = "<!-- given: ip link add p1 type veth peer name e1; ip link add p2 type veth peer name e2 -->\n"
	sh := func(marks, script string) string { return "<!-- test: " + marks + " -->\n~~~sh\n" + script + "\n~~~\n" }
	for name, c := range map[string]struct{ source, want string }{
		"sound":           {sh("exit 1", "rocelab lint thresholds-too-high") + "~~~text\nthresholds-too-high: 1 error...\n~~~", ""},
		"undeclared":      {sh("", "rocelab lint thresholds-too-high\ntrue"), "sample.md:3: exit status 1, want 0"},
		"in a pipe":       {sh("", "rocelab run no-such.yaml | cat"), "exit status 2"},
		"no failure":      {sh("exit 1; real time", "rocelab version"), "exit status 0, want 1"},
		"other output":    {sh("", "rocelab version") + "~~~text\nHEALTHY\n~~~", "differs from this line on:\nHEALTHY"},
		"unfounded":       {sh("not run: why", "true") + "~~~text\nHEALTHY\n~~~", "follows no command"},
		"no sudo":         {ports + sh("stays running", "rocelab switch --port p1 --port p2"), "never ready"},
		"no such port":    {ports + sh("stays running", "sudo rocelab switch --port p1 --port p3"), "never ready"},
		"fails on Ctrl-C": {ports + sh("stays running", "sudo rocelab check-nic --port p1 --port p2 --wait 1h"), "exit status 130"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantError(t, c.source, follow(t, mustParse(t, c.source)), c.want)
		})
	}
}
