package inspect

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rocelab/lab/internal/files/textfile"
)

// session is what was typed at any number of switches and hosts, and what they answered.
type session struct {
	switches []*switchDump
	byName   map[string]*switchDump
	// others are the commands whose output held no switch's table. Some are those of NICs.
	others []*command
	// barren are the files with no switch's table.
	barren []string
	// These count what has been read, against its limit.
	commands, ports, counters int
}

// command is a prompt and the lines up to the next.
type command struct {
	// id counts the commands of all files, from 1.
	id, file     int
	fileName     string
	device, text string
	// line is the number of the first of lines, which is the prompt's own if there is one.
	line  int
	lines []string
}

var (
	// The prompts of Linux and Junos have a user. Those of EOS and NX-OS have none, and
	// only the command after them tells them from a heading such as "QoS-Group#  Pause".
	userPrompt = regexp.MustCompile(`^(?:\(\S+\) |\{\S+\} ?)?\[?[\w.-]+@([\w.-]+)[^$#>%]*[$#>%]\s*(.*)$`)
	barePrompt = regexp.MustCompile(`^(\w[\w.-]*)(?:\([\w./,:-]*\))*[#>]\s*([a-z].*|(?i:sh(?:ow)? .*)|)$`)
	overSSH    = regexp.MustCompile(`\bssh\s(?:.*?[\s@])??([\w.-]+)\s+["']?(?:sudo|show|nv|net|cli|lldpctl|ethtool|rdma|sonic-clear|clear)\b`)
	clearing   = regexp.MustCompile(`\bsonic-clear .*counters|\bclear .*(?:count|statistics|pfc)|\b(?:pfc|queue|wred)stat -c`)
	momentWord = regexp.MustCompile(`(?i)(?:^|[-_./ ])(?:before|after|old|new|early|late|pre|post)(?:$|([-_./ ]))`)
)

// nameFromFile names a device that has no prompt. All of the path counts, but for
// words such as "before", since two switches taken for one would give a false difference.
func nameFromFile(path string) string {
	path = strings.TrimSuffix(path, ".gz")
	path = strings.TrimSuffix(path, filepath.Ext(path))
	return cmp.Or(strings.Trim(momentWord.ReplaceAllString(path, "$1"), "-_./ "), "switch")
}

// read adds a file. Files come in order of time.
func (s *session) read(file int, name, text string) error {
	c := &command{file: file, fileName: name, device: nameFromFile(name), line: 1}
	number, tables := 0, s.commands-len(s.others)
	for line := range strings.SplitSeq(text, "\n") {
		number++
		line, _ = textfile.FromTerminal(line)
		if device, typed, ok := prompt(line); ok {
			if err := s.take(c); err != nil {
				return err
			}
			c = &command{file: file, fileName: name, device: device, text: typed, line: number}
		}
		c.lines = append(c.lines, line)
	}
	err := s.take(c)
	if s.commands-len(s.others) == tables {
		s.barren = append(s.barren, name)
	}
	return err
}

func prompt(line string) (device, typed string, ok bool) {
	if !strings.ContainsAny(line, "$#>%") {
		return "", "", false
	}
	line = strings.TrimSpace(line)
	if m := overSSH.FindStringSubmatch(line); m != nil {
		return m[1], line[strings.LastIndex(m[0], m[1])+strings.Index(line, m[0])+len(m[1]):], true
	}
	for _, form := range []*regexp.Regexp{userPrompt, barePrompt} {
		if m := form.FindStringSubmatch(line); m != nil {
			return m[1], m[2], true
		}
	}
	return "", "", false
}

func (s *session) take(c *command) error {
	s.commands++
	if c.id = s.commands; c.id > maxCommands {
		return fmt.Errorf("%s:%d: %w", c.fileName, c.line, tooMany(maxCommands, "commands"))
	}
	if sw := s.byName[strings.ToLower(c.device)]; sw != nil && clearing.MatchString(c.text) {
		sw.clears++
	}
	r := tableReader{session: s, command: c, queue: wholePort}
	for i := range c.lines {
		if r.readLine(i); r.err != nil {
			return fmt.Errorf("%s:%d: %w", c.fileName, c.line+i, r.err)
		}
	}
	if !r.found {
		s.others = append(s.others, c)
	}
	return nil
}

func (s *session) switchNamed(name string) *switchDump {
	key := strings.ToLower(name)
	if s.byName[key] == nil {
		if s.byName == nil {
			s.byName = map[string]*switchDump{}
		}
		s.byName[key] = &switchDump{name: name, byName: map[string]*switchPort{}}
		s.switches = append(s.switches, s.byName[key])
	}
	return s.byName[key]
}

var ourBusiness = regexp.MustCompile(`^(?:sudo )?(?:nv |net )?sh\w* .*(?:pfc|priority-flow|queu|wred|ecn|roce|lldp)`)

// unread lists the files that gave nothing, and the commands that asked for what matters here and gave nothing.
func (s *session) unread(hosts []*hostDumps) (where []string) {
	ofNICs := map[string]bool{}
	for _, h := range hosts {
		for _, d := range h.dumps {
			ofNICs[d.name] = true
		}
	}
	where = slices.DeleteFunc(slices.Clone(s.barren), func(name string) bool { return ofNICs[name] })
	for _, c := range s.others {
		if ourBusiness.MatchString(c.text) {
			where = append(where, fmt.Sprintf("%s:%d: %.80s", c.fileName, c.line, printable(c.text)))
		}
	}
	return where
}

// hostDumps are one host's dumps of its NICs, one for each file that has any.
type hostDumps struct {
	name  string
	dumps []*dump
}

func (s *session) hosts() ([]*hostDumps, error) {
	var hosts []*hostDumps
	counters := 0
	byName, lastFile := map[string]*hostDumps{}, map[string]int{}
	for _, c := range s.others {
		if s.byName[strings.ToLower(c.device)] != nil {
			continue
		}
		h := byName[c.device]
		if h == nil && len(hosts) == maxHosts {
			return nil, fmt.Errorf("%s:%d: %w", c.fileName, c.line, tooMany(maxHosts, "hosts"))
		} else if h == nil {
			h = &hostDumps{name: c.device}
			hosts, byName[c.device] = append(hosts, h), h
		}
		if len(h.dumps) == 0 || lastFile[h.name] != c.file {
			h.dumps, lastFile[h.name] = append(h.dumps, newDump(c.fileName)), c.file
		}
		d := h.dumps[len(h.dumps)-1]
		before := len(d.order)
		if err := d.parse(c.line, strings.Join(c.lines, "\n")); err != nil {
			return nil, err
		}
		if counters += len(d.order) - before; counters > maxCounters {
			return nil, fmt.Errorf("%s:%d: %w", c.fileName, c.line, tooMany(maxCounters, "counters of NICs"))
		}
	}
	for _, h := range hosts {
		h.dumps = slices.DeleteFunc(h.dumps, func(d *dump) bool {
			return !slices.ContainsFunc(d.order, func(id counterID) bool { return isKnown(id.name) })
		})
	}
	return slices.DeleteFunc(hosts, func(h *hostDumps) bool { return len(h.dumps) == 0 }), nil
}
