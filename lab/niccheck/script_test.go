package niccheck

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

// playScripts plays scripts to our own agent on a slow link, which keeps long waits cheap.
func playScripts(t *testing.T, scripts []*Script, sets ...string) *Report {
	t.Helper()
	return self(t, Options{Scripts: scripts}, append([]string{"link.rate=10Gbps"}, sets...)...)
}

func scriptOf(t *testing.T, lines string) []*Script {
	t.Helper()
	s, err := parseScript("case.yaml", []byte("steps:\n- "+strings.ReplaceAll(lines, "; ", "\n- ")))
	if err != nil {
		t.Fatal(err)
	}
	return []*Script{s}
}

func shipped(t testing.TB) []string {
	files, _ := filepath.Glob("../../scripts/*.yaml")
	if len(files) < 6 {
		t.Fatalf("only these scripts are shipped: %v", files)
	}
	return files
}

func TestShippedScriptsFailJustTheFaultsTheyAreFor(t *testing.T) {
	var scripts []*Script
	for _, file := range shipped(t) {
		s, err := ReadScript(file)
		if err != nil {
			t.Fatal(err)
		}
		s.name, scripts = strings.TrimSuffix(filepath.Base(file), ".yaml"), append(scripts, s)
	}
	for fault, want := range map[string]string{
		"": "", "no-cnp": "no-false-cnp one-mark", "extra-cnps": "one-mark", "cnp-bad-icrc": "no-false-cnp one-mark",
		"cnp-wrong-qp": "no-false-cnp one-mark", "ignore-cnp": "slow-down", "no-recovery": "slow-down", "ignore-pfc": "pause",
	} {
		var failed []string
		for _, c := range playScripts(t, scripts, "nic.faults=["+fault+"]").Checks {
			if c.Status != Pass {
				failed = append(failed, c.ID)
			}
		}
		if got := strings.Join(failed, " "); got != want {
			t.Errorf("with the fault %q, %q did not pass; want %q", fault, got, want)
		}
	}
}

func TestWhatAStepSays(t *testing.T) {
	const marked = "send: {packets: 5, mark: 5}; "
	for lines, want := range map[string]string{
		marked + "expect: {frame: cnp, dscp: 48, becn: true, src_ip: 10.0.0.2, dest_qp: 0x100, within: 20us}":           "",
		marked + "expect: {frame: cnp, dscp: 26, within: 20us}":                                                         "case.yaml:3: wanted one CNP with dscp 26 within 20us, got none, but one came with dscp 48",
		marked + "expect: {frame: cnp, vlan: 0, within: 20us}":                                                          "but one came with vlan none",
		marked + "expect: {frame: cnp, pair: 2, within: 20us}":                                                          "but one came with dest_qp 256",
		marked + "expect: {frame: cnp, within: 1us}":                                                                    "got none",
		marked + "expect: {frame: cnp, within: 20us}; expect: {frame: cnp, within: 1ms}":                                "case.yaml:4:",
		marked + "wait: 20us; expect: {frame: cnp, within: 1ms}":                                                        "got none",
		marked + "send: {packets: 50}; expect: {frame: cnp, count: 0, within: 1us}":                                     "got 1, the last before the step began",
		marked + "expect: {frame: ack, within: 20us}; wait: 9us; send: {packets: 1}; expect: {frame: cnp, within: 1ms}": "got none",
		// At a pair's 4 Gb/s, 500 packets take 1,106 us, in which 23 intervals begin. The last defers a mark.
		"send: {packets: 500, mark: all}; expect: {frame: cnp, count: 24, within: 1ms}":                           "",
		"send: {packets: 500, ecn: ce}; expect: {frame: cnp, count: {max: 5}, within: 1ms}":                       "wanted at most 5 CNPs within 1ms, got 24, the last after",
		"send: {packets: 3}; send: {packets: 9, drop: 2}; expect: {frame: nak, psn: 4, within: 1ms}":              "",
		"send: {packets: 9, drop: 2}; expect: {frame: nak, packet: 3, within: 1ms}":                               "with psn 2 within 1ms, got none, but one came with psn 1",
		"expect: {rate: 10Gbps, within: 1ms}; expect: {pair: 2, rate: {min: 4.9Gbps, max: 5.1Gbps}, within: 1ms}": "",
		"expect: {pair: 1, rate: 80%, within: 1ms}":                                                               "wanted 4Gbps of data packets on pair 1 over 1ms, got 5Gbps",
		"expect: {rate: {max: 1Gbps}, within: 10ns}":                                                              "one packet in 10ns is worth",
		"expect: {frame: pfc, within: 100us}":                                                                     "wanted one PFC frame within 100us, got none",
	} {
		c := playScripts(t, scriptOf(t, lines), "nic.cnp.dscp=48").Checks[0]
		if c.ID != "case" || (c.Status == Pass) != (want == "") || !strings.Contains(c.Note, want) {
			t.Errorf("%s\ngave %+v\nwant %q", lines, c, want)
		}
	}
}

func TestAFrameForAnUnknownQPCountsAgainstEachPairsMax(t *testing.T) {
	scripts := scriptOf(t, "send: {packets: 5, mark: 5}; expect: {frame: cnp, pair: 1, count: 0, within: 1ms}")
	if c := playScripts(t, scripts, "nic.faults=[cnp-wrong-qp]").Checks[0]; c.Status != Fail {
		t.Error(c)
	}
}

func TestALostLastPacketDoesNotFailTheNextScript(t *testing.T) {
	scripts := append(scriptOf(t, "send: {packets: 9, drop: 8..9}; expect: {frame: nak, count: 0, within: 1ms}"),
		scriptOf(t, "send: {packets: 9}; expect: {frame: nak, count: 0, within: 1ms}; expect: {frame: ack, packet: 9, within: 1ms}")...)
	scripts[1].name = "next"
	if r := playScripts(t, scripts); r.Verdict != Pass {
		t.Error(r.Checks)
	}
}

func TestAFailureReachesJUnitAsText(t *testing.T) {
	scripts := scriptOf(t, "expect: {rate: 50%, within: 1ms}")
	scripts[0].name = "<b>v1.2</b>"
	var out bytes.Buffer
	if err := playScripts(t, scripts).WriteJUnit(&out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`classname="script" name="&lt;b&gt;v1.2`, "<failure", `got 10Gbps, tolerance 10%: case.yaml:2"`} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}

func TestBadScripts(t *testing.T) {
	const ends = "\n- expect: {frame: ack, within: 1ms}"
	for text, want := range map[string]string{
		"":                                 "s.yaml:1:1: a script needs steps",
		"steps: [wait: 1ms]":               "could not fail",
		"step: []":                         `no key "step"; did you mean steps?`,
		"steps:\n- send: {packets:20}":     `s.yaml:2:10: send has no key "packets:20"`,
		"steps:\n\t- wait: 1ms":            "s.yaml:2:1: not valid YAML",
		"steps:" + ends + "\n---\nname: b": "second document",
		"steps:\n- send: {packets: 5}\n  expect: {frame: ack, within: 1ms}": "begin each with a dash",
		"steps:\n- send: {packets: 5, mark: [6]}" + ends:                    `"6" is not a whole number from 1 to 5`,
		"steps:\n- send: {packets: 5, mark: []}" + ends:                     "one value goes here",
		"steps:\n- send: {packets: 5, mark: 2, drop: 1..3}" + ends:          "packet 2 is named twice",
		"steps:\n- send: {packets: 5, swap: 5}" + ends:                      "changes places with the next",
		"steps:\n- send: {packets: 5, cnp: 1}" + ends:                       `sending CNPs has no key "packets"`,
		"steps:\n- send: {packets: 5, packets: 6}" + ends:                   "given twice",
		"steps:\n- wait: 1h" + ends:                                         "out of range",
		"steps:\n- wait: 200" + ends:                                        "s.yaml:2:9:",
		"steps:\n- expect: {frame: cnp}":                                    "needs frame and within",
		"steps:\n- expect: {frame: cnp, msn: 1, within: 1ms}":               "a CNP has no msn",
		"steps:\n- expect: {frame: cnp, rate: 5%, within: 1ms}":             "a rate is that of frame: data",
		"steps:\n- expect: {frame: cnp, count: {min: 0}, within: 1ms}":      "every count meets",
		"steps:\n- expect: {rate: {min: 0%}, within: 1ms}":                  "every rate meets",
		"steps:\n- expect: {frame: data, packet: lost, within: 1ms}":        "after a lose",
		"steps: &a [*a]": "s.yaml:1:",
	} {
		if _, err := parseScript("s.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v; want %q", text, err, want)
		}
	}
	crowded := "steps:\n- &a {expect: {" + strings.Repeat("nokey: 1, ", 20_000) + "}}\n" + strings.Repeat("- *a\n", maxSteps-1)
	if _, err := parseScript("s.yaml", []byte(crowded)); err == nil || !strings.Contains(err.Error(), `s.yaml:2:16: expect has no key "nokey"`) {
		t.Error(err)
	}
	if err := scriptOf(t, "expect: {frame: ack, pair: 3, within: 1ms}")[0].fits(2); err == nil || !strings.Contains(err.Error(), "case.yaml:2: there is no pair 3") {
		t.Error(err)
	}
}

func TestAScriptSavedOnWindowsPlaysTheSame(t *testing.T) {
	text, _ := os.ReadFile("../../scripts/gap.yaml")
	saved := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(string(text), "\n", "\r\n"))) {
		saved = append(saved, byte(unit), byte(unit>>8))
	}
	var checks [][]Check
	for _, data := range [][]byte{text, saved} {
		s, err := parseScript("gap.yaml", data)
		if err != nil {
			t.Fatal(err)
		}
		checks = append(checks, playScripts(t, []*Script{s}).Checks)
	}
	if diff := cmp.Diff(checks[0], checks[1]); diff != "" {
		t.Error(diff)
	}
}

func FuzzScript(f *testing.F) {
	for _, file := range shipped(f) {
		text, _ := os.ReadFile(file)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := parseScript("s.yaml", data); err != nil && !strings.HasPrefix(err.Error(), "s.yaml:") || err == nil && len(s.steps) == 0 {
			t.Errorf("%+v, %v", s, err)
		}
	})
}
