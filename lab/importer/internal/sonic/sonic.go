// Package sonic reads SONiC's config_db.json, the QoS and buffer files from
// which it is made, and pg_profile_lookup.ini.
package sonic

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

const (
	system = "SONiC"
	wred   = "WRED_PROFILE"
)

// Format describes SONiC.
var Format = qos.Format{Name: "sonic", Title: system, Score: score, Read: read, Paste: paste, Edit: edit, Step: units.Byte}

var (
	signs     = regexp.MustCompile(`"(DEVICE_METADATA|PORT|PORT_QOS_MAP|WRED_PROFILE|QUEUE|SCHEDULER|DSCP_TO_TC_MAP|BUFFER_(POOL|PROFILE|PG|QUEUE)|CABLE_LENGTH|PFC_WD|ARS_(OBJECT|NEXTHOP_GROUP))"\s*:`)
	lookupRow = regexp.MustCompile(`^\d+\s+\d+m(\s+\d+){3}\s+-?\d+(\s+\d+)?$`)
	aboutQoS  = regexp.MustCompile(`QOS|BUFFER|PFC|WRED|SCHEDULER|_TO_(TC|FC|DSCP|DOT1P)_MAP|^TC_TO_|LOSSLESS`)
)

// known lists the fields of each QoS table that are read, or that cannot
// affect RoCE. A nil list is a map, all of which is read.
var known = map[string][]string{
	"PORT_QOS_MAP": {"dscp_to_tc_map", "dot1p_to_tc_map", "tc_to_queue_map", "tc_to_pg_map", "pfc_to_queue_map", "pfc_to_pg_map", "pfc_enable", "pfcwd_sw_enable"},
	"QUEUE":        {"scheduler", "wred_profile"},
	"SCHEDULER":    {"type", "weight"},
	wred: {"ecn", "wred_green_enable", "green_min_threshold", "green_max_threshold", "green_drop_probability",
		"wred_yellow_enable", "yellow_min_threshold", "yellow_max_threshold", "yellow_drop_probability",
		"wred_red_enable", "red_min_threshold", "red_max_threshold", "red_drop_probability"},
	"PFC_WD":         {"action", "detection_time", "restoration_time", "POLL_INTERVAL"},
	"BUFFER_POOL":    {"size", "type", "mode", "xoff", "percentage"},
	"BUFFER_PROFILE": {"pool", "size", "dynamic_th", "static_th", "xon", "xoff", "xon_offset", "headroom_type"},
	"BUFFER_PG":      {"profile"},
	"BUFFER_QUEUE":   {"profile"},

	"BUFFER_PORT_INGRESS_PROFILE_LIST":  {"profile_list"},
	"BUFFER_PORT_EGRESS_PROFILE_LIST":   {"profile_list"},
	"DEFAULT_LOSSLESS_BUFFER_PARAMETER": {"default_dynamic_th"},

	"DSCP_TO_TC_MAP": nil, "DOT1P_TO_TC_MAP": nil, "TC_TO_QUEUE_MAP": nil, "TC_TO_PRIORITY_GROUP_MAP": nil,
	"MAP_PFC_PRIORITY_TO_QUEUE": nil, "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP": nil,
}

func isQoS(table string) bool {
	_, isKnown := known[table]
	return isKnown || table == "CABLE_LENGTH" || aboutQoS.MatchString(table)
}

func score(f *qos.File) int { return f.Count(signs) + f.Count(lookupRow) }

// bindings holds a port's entries in the tables whose keys name ports.
type bindings struct {
	maps, watchdog        *entry
	queue, buffer, groups [qos.Queues]*entry
}

type config struct {
	in    *qos.Input
	db    database
	rows  []row
	ports qos.Table[bindings]
	// reserved is summed when it is first needed.
	reserved *reserved
}

func read(in *qos.Input) []*qos.Port {
	c := &config{in: in}
	for _, f := range in.Files {
		if f.Count(signs) == 0 {
			c.rows = append(c.rows, lookupRows(in, f)...)
		} else {
			c.db.load(in, f)
		}
	}
	in.Whole = in.Whole || c.db.Has("PORT") && c.db.Has("DEVICE_METADATA")
	for _, field := range []string{"hwsku", "platform"} {
		in.Platform(c.db.Get("DEVICE_METADATA").Get("localhost").get(field))
	}
	c.listUnknown()
	for _, name := range c.db.Get(wred).Names {
		in.Define(wred, name, c.db.Get(wred).Get(name).from)
	}
	c.bind()
	c.balance()
	return in.Build(c.ports.Names, c.port)
}

// listUnknown names each table and field once, however many ports repeat it.
func (c *config) listUnknown() {
	for _, table := range c.db.Names {
		fields, isKnown := known[table]
		t := c.db.Get(table)
		if !isKnown && aboutQoS.MatchString(table) && len(t.Names) > 0 {
			c.in.Warn(t.Get(t.Names[0]).from, "not understood: the table %.60s", table)
		}
		if fields == nil {
			continue
		}
		listed := map[string]bool{}
		for _, key := range t.Names {
			for _, field := range t.Get(key).fields.Names {
				if !slices.Contains(fields, field) && !listed[field] {
					listed[field] = true
					c.in.Warn(t.Get(key).get(field).From, "not understood: the field %.60s of %s", field, table)
				}
			}
		}
	}
}

// bind sorts keys such as Ethernet0,Ethernet4|3-4 by port and queue.
func (c *config) bind() {
	each := func(table string, hasQueues bool, bind func(b *bindings, queue int, e *entry)) {
		for _, key := range c.db.Get(table).Names {
			e, parts := c.db.Get(table).Get(key), strings.Split(key, "|")
			queues := []int{0}
			if hasQueues && len(parts) > 1 {
				// A chassis puts host and chip before the port.
				queues, parts = c.in.List(qos.Of(parts[len(parts)-1], e.from), 63), parts[:len(parts)-1]
			}
			if len(queues) > 1 && (table == "BUFFER_QUEUE" || table == "BUFFER_PG" && !c.db.Has("PORT_QOS_MAP")) {
				// The model has one profile for a port, so the range is a part of the line that is never used.
				c.in.ClaimIn(table, qos.Source{File: e.from.File, Line: e.from.Line})
			}
			for name := range strings.SplitSeq(parts[len(parts)-1], ",") {
				for _, q := range queues {
					if q < qos.Queues && !strings.EqualFold(name, "global") && name != "CPU" {
						bind(c.ports.At(name), q, e)
					}
				}
			}
		}
	}
	each("PORT_QOS_MAP", false, func(b *bindings, _ int, e *entry) { b.maps = e })
	each("QUEUE", true, func(b *bindings, q int, e *entry) { b.queue[q] = e.over(b.queue[q]) })
	each("BUFFER_PG", true, func(b *bindings, q int, e *entry) { b.groups[q] = e })
	each("BUFFER_QUEUE", true, func(b *bindings, q int, e *entry) { b.buffer[q] = e })
	each("PFC_WD", false, func(b *bindings, _ int, e *entry) { b.watchdog = e })
	each("PORT", false, func(*bindings, int, *entry) {})
}

// follow returns the entry of a table that a reference names, or an empty one.
func (c *config) follow(p *qos.Port, table string, name qos.Value[string]) *entry {
	p.Through(c.db.Get(table).Get(name.V).from, name.From)
	if name.Said() && !c.db.Get(table).Has(name.V) {
		c.in.Fail(name.From, "%s has no entry %.60q: add the file that defines it", table, name.V)
	}
	return c.db.Get(table).Get(name.V)
}

func paste(p qos.Paste) (string, []string) {
	text := fmt.Sprintf(`{
    "WRED_PROFILE": {
        %q: {
            "ecn": "ecn_all",
            "wred_green_enable": "true",
            "green_min_threshold": "%d",
            "green_max_threshold": "%d",
            "green_drop_probability": "%d"
        }
    },
    "QUEUE": {
        "%s|%d": {"wred_profile": %[1]q}
    }
}
`, p.Profile, p.Min, p.Max, p.Percent, cmp.Or(p.Port, "Ethernet0"), p.Queue)
	return text, []string{"save this as a file for `config load`; add a QUEUE entry for each port, or write the name of the profile that they use in place of " + p.Profile}
}
