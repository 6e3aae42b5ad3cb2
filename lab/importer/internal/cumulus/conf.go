package cumulus

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

// confWords gives NVUE's words for the keys of qos_features.conf.
var confWords = map[string]string{
	"min_threshold_bytes": "min-threshold", "max_threshold_bytes": "max-threshold", "probability": "probability", "ecn_enable": "ecn", "red_enable": "red",
	"cos_list": "switch-priority", "xoff_size": "xoff-threshold", "xon_delta": "xon-threshold", "port_buffer_bytes": "port-buffer",
	"tx_enable": "tx", "rx_enable": "rx", "cable_length": "cable-length",
}

// confFeatures gives NVUE's feature for each kind of port group.
var confFeatures = map[string]string{"pfc": "pfc", "source": "mapping", "egress_sched": "egress-scheduler", "ecn_red": "congestion-control"}

// conf reads qos_features.conf or the older traffic.conf, and the queue map of qos_infra.conf.
func (c *config) conf(f *qos.File) {
	var keys qos.Table[qos.Line]
	values := map[string]string{}
	// traffic.conf names priorities where qos_features.conf names queues.
	isOld := false
	for _, l := range f.Lines {
		text, _, _ := strings.Cut(l.Text, "#")
		if key, value, ok := strings.Cut(strings.ReplaceAll(text, " ", ""), "="); ok && strings.Contains(key, ".") {
			c.in.Claim(keys.Get(key).From) // an earlier line for the key, which this one replaces
			isOld = isOld || strings.HasPrefix(key, "ecn_red.") && strings.HasSuffix(key, ".cos_list")
			*keys.At(key), values[key] = l, strings.NewReplacer("[", "", "]", "", "true", "enable", "false", "disable").Replace(value)
		}
	}
	for _, key := range keys.Names {
		l, value := *keys.Get(key), values[key]
		kind, group, words := splitKey(key, values)
		feature := confFeatures[kind]
		listed := group == global || slices.Contains(strings.Split(values[kind+".port_group_list"], ","), group)
		// A group on all ports is the default by another name.
		profile := group
		if values[kind+"."+group+".port_set"] == "allports" || values[group+".port_set"] == "allports" {
			profile = global
		}
		s := c.in.Statement(qos.Line{From: l.From, Words: words})
		stem := strings.TrimSuffix(key, words[len(words)-1])
		queues, hasQueues := values[stem+"egress_queue_list"]
		if cos, ok := values[stem+"cos_list"]; ok && !hasQueues {
			queues, hasQueues = c.queuesOf(qos.Of(cos, keys.Get(stem+"cos_list").From), values), true
		}
		c.shown[feature] = true
		c.onlyGroups = c.onlyGroups || kind == "ecn_red" && isOld
		switch {
		case strings.HasSuffix(key, ".port_group_list") && feature != "":
			c.in.Claim(l.From)
			c.in.Keep(l.From)
			for name := range strings.SplitSeq(value, ",") {
				if name != "" && !keys.Has(kind+"."+name+".port_set") && !keys.Has(name+".port_set") {
					c.in.Warn(l.From, "group %.60s has no port_set, so it has no effect", name)
				}
			}
		case value == "" && feature != "" && !s.Is("egress_queue_list|cos_list"):
			c.in.Claim(l.From)
		case kind == "cos_egr_queue" && s.Is("uc"):
			c.add(l.From, "qos egress-queue-mapping %s switch-priority %s traffic-class %s", global, strings.TrimPrefix(group, "cos_"), value)
		case kind == "pfc_watchdog" && s.Is("port_set"):
			c.add(l.From, "interface %s qos pfc-watchdog", value)
		case feature == "":
			c.in.Unknown(l)
		case !listed:
			c.in.Warn(l.From, "group %.60s is not in %s.port_group_list, so this has no effect", group, kind)
		case s.Is("port_set"):
			if profile != global {
				c.add(l.From, "interface %s qos %s profile %s", value, feature, group)
			} else {
				c.in.Claim(l.From)
				c.in.Keep(l.From)
			}
		case kind == "ecn_red" && s.Is("egress_queue_list|cos_list"):
			c.add(l.From, "qos congestion-control %s only %s", profile, queues)
		case kind == "ecn_red" && hasQueues && queues == "":
			c.in.Claim(l.From)
		case kind == "ecn_red" && confWords[words[0]] != "":
			c.add(l.From, "qos congestion-control %s traffic-class %s %s %s", profile, cmp.Or(queues, "0"), confWords[words[0]], value)
		case kind == "pfc" && s.Is("cos_list"):
			c.add(l.From, "qos pfc %s switch-priority %s", profile, cmp.Or(value, "none"))
		case kind == "pfc" && confWords[words[0]] != "":
			c.add(l.From, "qos pfc %s %s %s", profile, confWords[words[0]], value)
		case s.Is("_ bw_percent"):
			c.addShare(l.From, profile, strings.TrimPrefix(s.Args[0], "egr_queue_"), value)
		case s.Is("packet_priority_source_set"):
			// The file as shipped sets this, so it marks a whole one.
			c.in.Whole = c.in.Whole || group == global && keys.Has("default_ecn_red_conf.ecn_enable")
			c.add(l.From, "qos mapping %s trust %s", profile, trust(value))
		case s.Is("port_default_priority"):
			c.add(l.From, "qos mapping %s port-default-sp %s", profile, value)
		case s.Is("_ priority_source dscp|8021p"):
			c.add(l.From, "qos mapping %s %s %s switch-priority %s", profile, strings.Replace(words[2], "8021p", "pcp", 1), value, strings.TrimPrefix(s.Args[0], "cos_"))
		default:
			c.in.Unknown(l)
		}
	}
}

// queuesOf lists the queues that hold these switch priorities.
func (c *config) queuesOf(priorities qos.Value[string], values map[string]string) string {
	var queues []string
	for _, priority := range c.in.List(priorities, 7) {
		own := strconv.Itoa(priority)
		queues = append(queues, cmp.Or(values["cos_egr_queue.cos_"+own+".uc"], own))
	}
	return strings.Join(queues, ",")
}

// splitKey splits a dotted key into its kind, its port group and the rest.
func splitKey(key string, values map[string]string) (kind, group string, words []string) {
	parts := strings.Split(key, ".")
	switch {
	case parts[0] == "default_ecn_red_conf":
		return "ecn_red", global, parts[1:]
	case parts[0] == "default_egress_sched":
		return "egress_sched", global, parts[1:]
	case parts[0] == "traffic":
		return "source", global, parts[1:]
	case len(parts) > 2:
		return parts[0], parts[1], parts[2:]
	case slices.Contains(strings.Split(values["ecn_red.port_group_list"], ","), parts[0]), values[parts[0]+".egress_queue_list"] != "":
		return "ecn_red", parts[0], parts[1:]
	}
	return parts[0], "", parts[1:]
}
