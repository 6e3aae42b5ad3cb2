// Package connectx reads what a host's tools print about its NIC: mlnx_qos,
// dcb pfc show, mlxconfig or mstconfig, and grep -r of the ecn folders in sysfs.
package connectx

import (
	"regexp"
	"slices"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

// Format describes a NIC's settings.
var Format = qos.Format{Name: "nic", Title: "NIC", NIC: true, Score: score, Read: read}

var (
	signs     = regexp.MustCompile(`^(Priority trust state:|PFC configuration:|dscp2prio mapping:|prio-pfc \d:)`)
	dscpRow   = regexp.MustCompile(`(?i)^prio:(\d+) dscp:([\d,]*)$`)
	classRow  = regexp.MustCompile(`^tc: (\d+) ratelimit: ([^,]+), tsa: (\w+)(?:, bw: (\d+)%)?`)
	firmware  = regexp.MustCompile(`^\*?\s*((?:RPG|DCE_TCP|CLAMP_TGT|CNP|ROCE_CC|RATE_TO_SET|RATE_REDUCE|INITIAL_ALPHA|MIN_TIME_BETWEEN|QOS_TRUST)_\w+)_(P\d)\s+(.*)$`)
	sysfs     = regexp.MustCompile(`^(?:\S*?([^/\s]+)/ecn/|\S*?)(roce_[rn]p)/(enable/\d|\w+):\s*(\S+)$`)
	algorithm = regexp.MustCompile(`^\*?\s*(ROCE_CC_LEGACY_DCQCN|USER_PROGRAMMABLE_CC)\s+(.*)$`)
	bracketed = regexp.MustCompile(`^\w+\((\d+)\)$`)
)

func score(f *qos.File) int { return f.Count(signs) + f.Count(firmware) + f.Count(sysfs) }

// parameters holds one port's congestion control under sysfs's names.
type parameters = qos.Table[qos.Value[string]]

func read(in *qos.Input) []*qos.Port {
	var atBoot, running qos.Table[parameters]
	base := qos.NewPort("")
	set := func(port *parameters, name string, v qos.Value[string]) {
		if before := *port.Get(name); before.Said() && before.V != v.V {
			in.Fail(v.From, "%.60s is %.20s here and %.20s at %s: import one NIC at a time", name, v.V, before.V, before.From.Place())
		}
		*port.At(name) = v
	}
	for _, f := range in.Files {
		tables(in, f, base)
		for _, l := range f.Lines {
			l = l.Bare()
			if m := firmware.FindStringSubmatch(l.Text); m != nil {
				// With -e there are three columns: default, current and next boot.
				columns := strings.Fields(m[3])
				value := bracketed.ReplaceAllString(columns[(len(columns)-1)/2], "$1")
				set(atBoot.At(m[2]), strings.ToLower(m[1]), qos.Of(value, l.From))
			} else if m := sysfs.FindStringSubmatch(l.Text); m != nil {
				name := m[3]
				if strings.HasPrefix(name, "enable/") {
					name = m[2] + "/" + name
				}
				set(running.At(m[1]), name, qos.Of(m[4], l.From))
			} else if m := algorithm.FindStringSubmatch(l.Text); m != nil {
				columns := strings.Fields(m[2])
				if on := bracketed.ReplaceAllString(columns[(len(columns)-1)/2], "$1") == "1"; on == (m[1] == "USER_PROGRAMMABLE_CC") {
					in.Warn(l.From, "with this %s the NIC may run another algorithm than DCQCN, which is all that rocelab models", m[1])
				}
			}
		}
	}
	byPort := running
	if len(atBoot.Names) > 0 {
		first := atBoot.Get(atBoot.Names[0])
		from := qos.Source{File: first.Get(first.Names[0]).From.File}
		if len(running.Names) > 0 {
			in.Warn(from, "these are the values at boot; sysfs has those in force, so they are left out")
		} else {
			byPort = atBoot
			in.Warn(from, "these are the values at boot; `grep -r . /sys/class/net/IF/ecn` shows those in force")
		}
	}
	if len(byPort.Names) == 0 || !in.Fits(len(byPort.Names)) {
		return []*qos.Port{base}
	}
	var ports []*qos.Port
	for _, name := range byPort.Names {
		p := *base
		p.Name, p.Bound, p.Notes = name, true, slices.Clone(base.Notes)
		congestion(in, &p, byPort.Get(name))
		ports = append(ports, &p)
	}
	return ports
}

// tables reads mlnx_qos and dcb pfc show.
func tables(in *qos.Input, f *qos.File, p *qos.Port) {
	class := -1
	var vendor [qos.Queues]qos.Source
	for _, l := range f.Lines {
		l = l.Bare()
		s := in.Statement(l)
		dscps, tc := dscpRow.FindStringSubmatch(l.Text), classRow.FindStringSubmatch(l.Text)
		switch {
		case s.Is("Priority trust state: dscp|pcp"):
			trust := qos.Of(qos.Trust(s.Words[3]), l.From)
			if p.Trust.Said() {
				in.Fail(l.From, "this is a second output of mlnx_qos, after %s: import one at a time, or give each to its own hosts with --with NODES=FILE", p.Trust.From.Place())
			}
			p.Trust = trust
		case s.Is("Priority trust state: ..."):
			in.Fail(l.From, "the trust state is neither dscp nor pcp")
		case s.Is("DCBX mode: Firmware controlled"):
			p.Note(l.From, "the firmware runs DCBX, so these settings may change to follow the switch")
		case strings.HasPrefix(l.Text, "Global tclass="):
			if dscp := in.Int(qos.Of(strings.TrimPrefix(l.Text, "Global tclass="), l.From), -1, 255) >> 2; dscp >= 0 && dscp != qos.RoCEDSCP {
				p.Note(l.From, "this traffic class puts all RoCE on DSCP %d, and rocelab's flows use 26: add --set nic.data_dscp=%[1]d", dscp)
			}
		case dscps != nil:
			for _, dscp := range s.List(dscps[2:], 63) {
				p.DSCP[dscp] = qos.Of(in.Int(qos.Of(dscps[1], l.From), 0, 7), l.From)
			}
		case s.Is("enabled _ _ _ _ _ _ _ _"), s.Is("prio-pfc _ _ _ _ _ _ _ _"):
			pfc(in, p, s)
		case s.Is("prio-pfc ..."), s.Is("enabled 0|1 ..."):
			in.Fail(l.From, "want a value for each of the eight priorities")
		case tc != nil:
			class = in.Int(qos.Of(tc[1], l.From), 0, qos.Queues-1)
			switch tc[3] {
			case "ets":
				p.Queues[class].Share = qos.Of(qos.Share{Weight: float64(in.Int(qos.Of(tc[4], l.From), 0, 100))}, l.From)
			case "strict":
				p.Queues[class].Share = qos.Of(qos.Share{Strict: true}, l.From)
			default:
				vendor[class] = l.From
			}
			if tc[2] != "unlimited" {
				p.Note(l.From, "class %d has a rate limit, which is left out; a flow's rate key can stand in for it", class)
			}
		case class >= 0 && s.Is("priority: _"):
			p.Classes[s.Int(0, 0, 7)].Queue = class
		case strings.HasPrefix(l.Text, "prio:"), s.Is("tc:|dscp-prio|prio-tc|tc-bw|tc-tsa ..."):
			in.Unknown(l)
		}
	}
	// mlx5 puts "vendor" classes in group 7, above those with an ETS share (mlx5e_build_tc_group).
	if slices.ContainsFunc(p.Queues[:], func(q qos.Queue) bool { return q.Share.Said() }) {
		for class, from := range vendor {
			if from.Said() {
				p.Queues[class].Share = qos.Of(qos.Share{Strict: true}, from.With("tsa: vendor, taken as strict"))
			}
		}
	}
	if p.Trust.V == qos.PCP || slices.ContainsFunc(p.DSCP[:], qos.Value[int].Said) {
		p.FillMaps(qos.InOrder, qos.Default("mlx5"))
	}
}

func pfc(in *qos.Input, p *qos.Port, s *qos.Statement) {
	before := p.PFC
	p.PFC.V, p.PFC.From = 0, s.From
	for priority, word := range s.Args {
		switch word[strings.IndexByte(word, ':')+1:] {
		case "1", "on":
			p.Lossless(priority, s.From)
		case "0", "off":
		default:
			in.Fail(s.From, "%.20q is neither on nor off", word)
		}
	}
	if before.Said() && before.V != p.PFC.V {
		in.Fail(s.From, "the lossless priorities are %v here and %v at %s: import one NIC at a time", p.PFC.V, before.V, before.From.Place())
	}
}
