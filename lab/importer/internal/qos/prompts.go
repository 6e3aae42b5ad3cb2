package qos

import (
	"regexp"
	"slices"
	"strings"
)

var (
	promptHost = regexp.MustCompile(`^\s*(?:\[?[\w.-]+@([\w-]+)|([\w-]+)[\w.-]*(?: ?\([^()]*\))?[#>])`)
	// unnamed are the names that devices have until they are given one.
	unnamed = []string{"switch", "localhost", "sonic", "cumulus", "host", "hostname"}
)

// oneDevice fails if the QoS lines were typed or shown at the prompts of two devices.
func (in *Input) oneDevice() {
	claimed := map[Spot]bool{}
	for spot := range in.claims {
		claimed[Spot{File: spot.File, Line: spot.Line}] = true
	}
	var first Value[string]
	for _, f := range in.Files {
		var at Value[string]
		isShell := false
		for _, l := range f.Lines {
			if m := promptHost.FindStringSubmatch(l.Prompt); m != nil {
				at, isShell = Of(m[1]+m[2], l.From), strings.ContainsAny(l.Prompt, "$%:]")
				if l.Words[0] == "ssh" || slices.Contains(unnamed, strings.ToLower(at.V)) {
					at = Value[string]{}
				}
			}
			if !at.Said() || !claimed[l.From.Spot()] {
				continue
			}
			first = first.Or(at)
			other := first
			// A shell may show a copy of any switch's file, but a switch's own prompt is its host name.
			if !isShell && strings.EqualFold(at.V, first.V) && !slices.Contains(unnamed, in.hostname.V) {
				other = in.hostname.Or(first)
			}
			if name, _, _ := strings.Cut(other.V, "."); !strings.EqualFold(name, at.V) {
				in.Fail(at.From, "this is %.60s, and %s is %.60s: %s", at.V, other.From.Place(), other.V, oneAtATime)
				return
			}
		}
	}
}

const oneAtATime = "import one at a time, or give each to its own nodes with --with NODES=FILE"
