package inspect

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rocelab/lab/internal/files/textfile"
)

// counterID names a counter. The device is empty where the dump does not say.
type counterID struct{ device, name string }

// dump is the counters of one moment, from any mix of the tools that print them.
type dump struct {
	name   string
	values map[counterID]uint64
	order  []counterID

	// device is the one that the lines being read belong to. named is set from
	// an echoed ethtool command until its heading; sections counts the headings.
	device   string
	named    bool
	sections int
	// pending is a file named by head or tail, whose value is on the next line.
	pending string
}

func newDump(name string) *dump { return &dump{name: name, values: map[counterID]uint64{}} }

// readDump reads a NIC's counters from a folder, or from the text of a file.
func readDump(in *input, text string) (*dump, error) {
	d := newDump(in.name)
	var err error
	if in.isFolder {
		err = d.readFolder(in.file)
	} else {
		err = d.parse(1, text)
	}
	if err == nil && len(d.values) == 0 {
		err = fmt.Errorf("%s: neither a pcap or pcapng capture, nor counters from 'ethtool -S', 'rdma statistic' or 'grep . hw_counters/*', nor a switch's table of PFC or queue counters with its headings", d.name)
	}
	return d, err
}

// atBoot has the same counters, all at zero.
func (d *dump) atBoot() *dump {
	boot := &dump{name: d.name, order: d.order, values: map[counterID]uint64{}}
	for _, id := range d.order {
		boot.values[id] = 0
	}
	return boot
}

func readText(name string, r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxDump+1))
	if err != nil {
		return "", textfile.Named(name, err)
	}
	if len(data) > maxDump {
		return "", fmt.Errorf("%s: not a pcap or pcapng capture, and at over 16 MiB too long for a dump of counters; 'editcap -F pcapng' converts other captures", name)
	}
	text, err := textfile.Decode(data)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: neither pcap, pcapng nor text, as it holds NUL bytes; 'editcap -F pcapng' converts other captures", name)
	case strings.Count(text, "\n") > maxDumpLines:
		return "", fmt.Errorf("%s: not a capture, and at over %d lines too long for a dump of counters", name, maxDumpLines)
	}
	return text, nil
}

// readFolder takes a copy of a hw_counters folder: a file a counter.
func (d *dump) readFolder(folder *os.File) error {
	entries, err := folder.ReadDir(4096)
	if err != nil && err != io.EOF {
		return textfile.Named(d.name, err)
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, e := range entries {
		if !isKnown(e.Name()) || !e.Type().IsRegular() {
			continue
		}
		data, err := textfile.Read(filepath.Join(folder.Name(), e.Name()), 4096)
		if err != nil {
			return err
		}
		if err := d.set("", e.Name(), strings.TrimSpace(string(data))); err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
	}
	return nil
}

var (
	ethtoolCommand = regexp.MustCompile(`\bethtool\s+(?:-S|--statistics)\s+([\w.@-]+)`)
	fileHeading    = regexp.MustCompile(`^==> (.+) <==$`)
	sysfsPath      = regexp.MustCompile(`([^/]+)/ports/(\d+)/(?:hw_)?counters/[^/]+$`)
	nameAndValue   = regexp.MustCompile(`^([\w./][^\s=]*?)(?:\s*[:=]\s*|\s+|$)([^\s/:=][^/:=]*)?$`)
	grouped        = regexp.MustCompile(`^\d{1,3}(,\d{3})+$`)
)

func (d *dump) parse(firstLine int, text string) error {
	for line, rest := firstLine, text; rest != ""; line++ {
		this, next, _ := strings.Cut(rest, "\n")
		if trimmed := strings.TrimLeft(rest, " \t"); strings.HasPrefix(trimmed, "[") && strings.HasPrefix(strings.TrimLeft(trimmed[1:], " \t\n"), "{") {
			n, err := d.parseJSON(rest)
			if err != nil {
				return fmt.Errorf("%s:%d: %w", d.name, line, err)
			}
			line, rest = line+strings.Count(rest[:n], "\n")-1, rest[n:]
			continue
		}
		this, _ = textfile.FromTerminal(this)
		if err := d.parseLine(strings.TrimSpace(this)); err != nil {
			return fmt.Errorf("%s:%d: %w", d.name, line, err)
		}
		rest = next
	}
	return nil
}

// parseJSON reads the output of rdma -j, and returns its length.
func (d *dump) parseJSON(text string) (int, error) {
	var links []map[string]json.RawMessage
	dec := json.NewDecoder(strings.NewReader(text))
	if err := dec.Decode(&links); err != nil {
		return 0, fmt.Errorf("not the JSON of 'rdma -j statistic': %w", err)
	}
	for _, link := range links {
		plain := func(key string) string { return strings.Trim(string(link[key]), `"`) }
		for _, name := range slices.Sorted(maps.Keys(link)) {
			if err := d.set(plain("ifname")+"/"+plain("port"), name, plain(name)); err != nil {
				return 0, err
			}
		}
	}
	return int(dec.InputOffset()), nil
}

func (d *dump) parseLine(line string) error {
	if line == "" {
		return nil
	}
	if path := d.pending; path != "" {
		d.pending = ""
		// Any other file is a dump of its own, whose first line counts like the rest.
		if !strings.HasPrefix(line, "==>") && (isKnown(path) || isNumber(line)) {
			return d.setPath(path, line)
		}
	}
	if m := ethtoolCommand.FindStringSubmatch(line); m != nil {
		d.device, d.named = m[1], true
		return nil
	}
	if line == "NIC statistics:" {
		if d.sections++; !d.named {
			d.device = fmt.Sprint("nic", d.sections)
		}
		d.named = false
		return nil
	}
	if m := fileHeading.FindStringSubmatch(line); m != nil {
		d.pending = m[1]
		return nil
	}
	fields := strings.Fields(line)
	if len(fields) >= 2 && fields[0] == "link" && strings.Contains(fields[1], "/") {
		d.device, fields = fields[1], fields[2:]
		return d.setPairs(fields)
	}
	if len(fields) >= 4 && isNumber(fields[1]) && !isNumber(fields[2]) && isNumber(fields[3]) {
		return d.setPairs(fields) // a line of rdma's that was wrapped
	}
	if m := nameAndValue.FindStringSubmatch(line); m != nil && (isNumber(m[2]) || isKnown(m[1])) {
		return d.setPath(m[1], m[2])
	}
	// A line that names a counter that matters must not be passed over in silence.
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t:=,;|\"", r) })
	for i, word := range words {
		if isKnown(word) && i+1 < len(words) && isNumber(words[i+1]) {
			return fmt.Errorf("cannot read the value of %s; write the line as 'name: value'", word)
		}
	}
	return nil
}

func isKnown(path string) bool {
	_, known := counters[path[strings.LastIndex(path, "/")+1:]]
	return known
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func (d *dump) setPairs(fields []string) error {
	for ; len(fields) > 0; fields = fields[min(2, len(fields)):] {
		if err := d.set(d.device, fields[0], strings.Join(fields[1:min(2, len(fields))], "")); err != nil {
			return err
		}
	}
	return nil
}

func (d *dump) setPath(path, value string) error {
	device := d.device
	if m := sysfsPath.FindStringSubmatch(path); m != nil {
		device = m[1] + "/" + m[2]
	}
	return d.set(device, path[strings.LastIndex(path, "/")+1:], value)
}

// set is strict about the counters that are used, and lets any other noise by.
func (d *dump) set(device, name, text string) error {
	known := isKnown(name)
	if grouped.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	value, err := strconv.ParseUint(text, 10, 64)
	id := counterID{printable(device), name}
	_, twice := d.values[id]
	switch {
	case err != nil && known && text == "":
		return fmt.Errorf("%s has no value; the dump was cut short, or its lines were broken", name)
	case err != nil && known:
		return fmt.Errorf("%s is %.40q, which is not a count", name, text)
	case twice && known:
		return errors.New(name + " appears twice for one device; keep each moment in a file of its own, and each device under its command or path")
	case err == nil && !twice:
		d.values[id], d.order = value, append(d.order, id)
	}
	return nil
}
