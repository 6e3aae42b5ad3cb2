package manualtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rocelab/lab/internal/test/e2e"
	"rocelab/lab/scenario"
)

// names are what the product has, by its own help and its Makefile.
type names struct {
	flags   map[string][]string // by verb
	targets []string
}

var (
	helpVerb   = regexp.MustCompile(`(?m)^  ([a-z-]+) `)
	helpFlag   = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[a-z0-9-]+)`)
	makeTarget = regexp.MustCompile(`(?m)^([a-z][a-z -]*):`)

	// A command ends at a shell operator, a comment, or the "--" before up's own command.
	rocelabCall = regexp.MustCompile(`(?m)(?:^|[\s(/])rocelab ([a-z].*?)(?:$| [|>#&]|[;)]| -- )`)
	makeCall    = regexp.MustCompile(`(?m)(?:^|\s)make ([a-z][a-z-]*)`)
	word        = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	flagName    = regexp.MustCompile(`^(--[a-z][a-z0-9-]*|-[a-zA-Z]\b)`)
	// Capitals, a variable or an ellipsis stand for what the reader puts in.
	placeholder = regexp.MustCompile(`^KEY|=[A-Z]+$|\$|\.\.\.`)
)

func productNames(t *testing.T) names {
	help := func(after string, args ...string) string {
		out, err := exec.Command(e2e.Binary(t), append(args, "--help")...).Output()
		e2e.Check(t, err)
		_, list, _ := strings.Cut(string(out), after)
		return list
	}
	n := names{flags: map[string][]string{}}
	for _, verb := range helpVerb.FindAllStringSubmatch(help("rocelab [command]"), -1) {
		for _, flag := range helpFlag.FindAllStringSubmatch(help("\nFlags:", verb[1]), -1) {
			n.flags[verb[1]] = append(n.flags[verb[1]], flag[1:]...)
		}
	}
	makefile, err := os.ReadFile(path.Join(root, "Makefile"))
	e2e.Check(t, err)
	for _, rule := range makeTarget.FindAllStringSubmatch(string(makefile), -1) {
		n.targets = append(n.targets, strings.Fields(rule[1])...)
	}
	return n
}

// checkArguments checks the flags, and the keys of --set, for any one of these verbs.
func (n names) checkArguments(arguments string, verbs ...string) error {
	words := word.FindAllString(arguments, -1)
	for i, w := range words {
		flag := flagName.FindString(w)
		if flag != "" && !slices.ContainsFunc(verbs, func(verb string) bool { return slices.Contains(n.flags[verb], flag) }) {
			if len(verbs) > 1 {
				return fmt.Errorf("no verb has the flag %s", flag)
			}
			return fmt.Errorf("%s has no flag %s", verbs[0], flag)
		}
		if assignment := strings.Trim(w, `'"`); i > 0 && words[i-1] == "--set" && !placeholder.MatchString(assignment) {
			if _, err := scenario.Set(assignment); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n names) checkScript(script string) error {
	script = strings.ReplaceAll(script, "\\\n", " ")
	var errs []error
	for _, call := range rocelabCall.FindAllStringSubmatch(script, -1) {
		verb, arguments, _ := strings.Cut(call[1], " ")
		if n.flags[verb] == nil {
			errs = append(errs, fmt.Errorf("there is no verb %s", verb))
		} else {
			errs = append(errs, n.checkArguments(arguments, verb))
		}
	}
	for _, call := range makeCall.FindAllStringSubmatch(script, -1) {
		if !slices.Contains(n.targets, call[1]) {
			errs = append(errs, fmt.Errorf("the Makefile has no target %s", call[1]))
		}
	}
	return errors.Join(errs...)
}

// checkInline also takes a verb without "rocelab", and a long flag without its verb.
func (n names) checkInline(code string) error {
	if first, _, _ := strings.Cut(code, " "); n.flags[first] != nil {
		return n.checkScript("rocelab " + code)
	} else if strings.HasPrefix(first, "--") {
		var verbs []string
		for verb := range n.flags {
			verbs = append(verbs, verb)
		}
		return n.checkArguments(code, verbs...)
	}
	return n.checkScript(code)
}

func (n names) check(p *page) error {
	var errs []error
	add := func(s snippet, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.place, err))
		}
	}
	for _, s := range p.steps {
		if s.kind == "sh" {
			add(s.snippet, n.checkScript(s.text))
		}
	}
	for _, code := range p.code {
		add(code, n.checkInline(code.text))
	}
	if verb := strings.TrimSuffix(path.Base(p.path), ".md"); n.flags[verb] != nil {
		for _, cell := range p.flagCells {
			add(cell, n.checkArguments(cell.text, verb))
		}
	}
	return errors.Join(errs...)
}

func TestNamesExist(t *testing.T) {
	n := productNames(t)
	for _, p := range manual(t) {
		if err := n.check(p); err != nil {
			t.Error(err)
		}
	}
	for source, want := range map[string]string{
		"`rocelab up a -- ping -c 1`, `--json`, `lint --set KEY=VALUE`, `make test`": "",
		"<!-- test: not run: why -->\n~~~sh\nsudo rocelab mark \\\n --pcap a\n~~~":   "mark has no flag --pcap",
		"`rocelab walk`":               "no verb walk",
		"| A |\n|---|\n| `run -Z` |":   "run has no flag -Z",
		"`--jason`":                    "no verb has the flag --jason",
		"`--set switch.ecn.kmim=5KB`":  "kmim",
		"`sudo make instal`":           "no target instal",
		"| Flag |\n|---|\n| `--nic` |": "run has no flag --nic",
	} {
		p := mustParse(t, source)
		p.path = "docs/run.md"
		wantError(t, source, n.check(p), want)
	}
}

func TestEveryFlagIsInTheManual(t *testing.T) {
	var text strings.Builder
	for _, p := range manual(t) {
		for _, code := range p.code {
			fmt.Fprintln(&text, code.text)
		}
		for _, s := range p.steps {
			fmt.Fprintln(&text, s.text)
		}
	}
	shown := strings.Fields(text.String())
	for verb, flags := range productNames(t).flags {
		for _, flag := range flags {
			if strings.HasPrefix(flag, "--") && !slices.Contains(shown, flag) {
				t.Errorf("no page has %s's %s", verb, flag)
			}
		}
	}
}
