package importer

import "regexp"

const byHand = "write its thresholds as a partial scenario"

// refused are the systems that look enough like one of ours to be misread as it.
var refused = []struct {
	signs        *regexp.Regexp
	name, advice string
}{
	{regexp.MustCompile(`^(qos (wred-policy|scheduler-policy) |qos[ -]map (dscp-tc|tc-pg|tc-queue) )`),
		"Dell Enterprise SONiC's command-line dialect", "import the switch's /etc/sonic/config_db.json instead"},
	{regexp.MustCompile(`^(trust (dscp|dot1p)-map |trust-map (dscp|dot1p) |random-detect color |qos-map traffic-class |! Version 10\.\d+\.\d+\.|` +
		`ets mode on$|match queue \d|service-policy (input|output) type (network-qos|queuing) )`),
		"Dell OS10", byHand},
	{regexp.MustCompile(`^(priority-flow-control no-drop dot1p |qos wred (apply|queue) |qos map-table |qos (wfq|wrr) \w+ group |version 7\.\d\.\d+, |` +
		`interface Ten-GigabitEthernet\d)`),
		"H3C Comware", byHand},
	{regexp.MustCompile(`^(dcb pfc$|dcb pfc (enable|buffer|deadlock-detect)\b|qos queue \d (wred|ecn)\b|diffserv domain |trust upstream |ai-ecn |` +
		`(ecn|color \w+) (buffer-size )?low-limit |!Software Version V\d+R|interface \d+GE\d)`),
		"Huawei VRP", byHand},
	{regexp.MustCompile(`^((interface \S+ \S+ )?(dcb priority-flow-control |traffic-class \d (congestion-control|dcb ets) |qos trust (L2|L3|both)$)|` +
		`roce (lossless|semi-lossless|lossy)$|## (Running|Active saved) database )`),
		"NVIDIA Onyx", byHand},
	{regexp.MustCompile(`^sysname \S+$`), "Huawei VRP or H3C Comware", byHand},
}
