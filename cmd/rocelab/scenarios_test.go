package main

import (
	"strings"
	"testing"
)

func TestScenariosListsChipsAndProfiles(t *testing.T) {
	for line, want := range map[string]string{
		"scenarios --chips":              "switch.chip: spectrum4\n",
		"scenarios --chips Trident3":     "pfc.reserved: 4608B\n        published: ",
		"scenarios --profiles connectx7": "burst: 3KB\n        fitted: ",
	} {
		if stdout, _ := execute(t, line); !strings.Contains(string(stdout), want) {
			t.Errorf("%s printed\n%s\nwithout %q", line, stdout, want)
		}
	}
}
