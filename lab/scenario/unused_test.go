package scenario

import (
	"strings"
	"testing"
)

func TestUnused(t *testing.T) {
	for text, want := range map[string]string{
		"version: 1\nlink: {rate: 1G}\nnic: {cnp: {dscp: 40}}":       "",
		"events: []\nexpect: {}\nflows: null\nswitch: {}":            "",
		"nic: {mtu: 512, cnp: {dscp: 40, delay: 1us}}":               "nic.mtu nic.cnp.delay",
		"switch: {ecn: off, pfc: {quanta: 600}}\nseed: 3":            "switch seed",
		"switch: {pfc: {priorities: []}}":                            "switch",
		"warmup: 1ms\ntopology.star: 2\nflows: [{from: h1, to: h2}]": "warmup topology flows",
	} {
		var keys []string
		for _, key := range must(ResolveSettings(must(layersOf(text))(t)...))(t).Unused("link", "nic.cnp.dscp") {
			keys = append(keys, strings.Fields(key)[0])
		}
		equal(t, text, strings.Join(keys, " "), want)
	}
}
