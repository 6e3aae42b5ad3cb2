package scenario

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"rocelab/dataplane/units"
)

// Transfer is one flow of a list. Start counts from that of its entry.
type Transfer struct {
	From, To NodeID
	Size     units.Bytes
	Start    units.Time
}

// transferColumns is a row of a list, as it is written in a scenario.
var transferColumns = []*leaf{aName, aName, aSize, aTime}

// listRow is one flow, as written.
type listRow struct {
	at    place
	cells []string
}

// transfers reads list: a file, or rows. Either becomes rows, so that a saved scenario stands alone.
func (r *reader) transfers(n *yaml.Node) *value {
	if n.Kind != yaml.SequenceNode {
		return r.fromFile("list", n, func(f dataFile, at place) *value {
			file, ok := r.listFile(f)
			if !ok {
				return nil
			}
			rows := r.listOf(file.rows, at)
			if rows != nil && file.priority != "" && file.priority != "3" {
				rows.names = []string{file.priority} // for listed, which knows whether the entry states a class
			}
			return rows
		})
	}
	var rows []listRow
	for i := range n.Content {
		row := listRow{at: r.place(n.Content[i])}
		for _, cell := range follow(n.Content[i]).Content {
			row.cells = append(row.cells, textOf(follow(cell)))
		}
		if rows = append(rows, row); follow(n.Content[i]).Kind != yaml.SequenceNode || len(row.cells) != len(transferColumns) {
			r.add(row.at, "list must be a file's name, or rows such as [h1, h2, 1MB, 10us]")
			return nil
		}
	}
	if !r.spend(len(rows), r.place(n)) {
		return nil
	}
	return r.listOf(rows, r.place(n))
}

func (r *reader) listOf(rows []listRow, at place) *value {
	if len(rows) == 0 || len(rows) > mostListed {
		r.add(at, "list must hold from 1 to %d flows", mostListed)
		return nil
	}
	out := &value{form: list, at: at}
	for _, row := range rows {
		item := &value{form: list, at: row.at}
		for i, text := range row.cells {
			cell, err := transferColumns[i].parse(text)
			if err != nil {
				r.add(row.at, "the flow's %s: %v", []string{"source", "destination", "size", "start"}[i], err)
				return nil
			}
			cell.form, cell.at = word, row.at
			item.items = append(item.items, &cell)
		}
		out.items = append(out.items, item)
	}
	return out
}

// listFile reads ns-3's flow file or htsim's connection matrix. Each says first how many flows it has.
func (r *reader) listFile(f dataFile) (_ *flowFile, ok bool) {
	reading := &flowFile{unit: f.unit, promised: -1}
	read := reading.ns3
	if strings.Contains(f.text, "->") {
		read = reading.htsim
	}
	for at, line := range f.lines {
		if cells := strings.Fields(line); len(cells) > 0 && len(reading.rows) <= mostListed {
			reading.at = at
			if err := read(cells); err != nil {
				r.add(at, "%v", err)
				return nil, false
			}
		}
	}
	if n := len(reading.rows); n != reading.promised && n <= mostListed {
		r.add(place{source: f.path, line: 1, column: 1}, "it holds %d flows, but does not open with that count: correct the count, unless the file is cut short", n)
		return nil, false
	}
	// ns-3's flows begin at 2 s, by custom.
	var first units.Time
	if reading.inSeconds && len(reading.starts) > 0 {
		first = slices.Min(reading.starts) / units.Second * units.Second
	}
	for i, start := range reading.starts {
		reading.rows[i].cells = append(reading.rows[i].cells, (start - first).String())
	}
	return reading, true
}

// flowFile is a list of flows as it is being read.
type flowFile struct {
	at       place
	unit     string
	promised int
	rows     []listRow
	starts   []units.Time
	// priority is that of the first of ns-3's flows.
	priority  string
	inSeconds bool
}

// ns3 takes a count, and then: source, destination, priority, port, bytes and seconds.
func (f *flowFile) ns3(cells []string) (err error) {
	switch f.inSeconds = true; {
	case f.promised < 0:
		if f.promised, err = strconv.Atoi(cells[0]); err != nil || len(cells) > 1 || f.promised < 0 {
			return errors.New("a flow file of ns-3 opens with its count of flows, and one of htsim has lines such as 0->1 start 0 size 1000; this is neither")
		}
		return nil
	case f.unit != "":
		return errors.New("ns-3's times are in seconds: leave unit out")
	case len(cells) != 6:
		return fmt.Errorf("a flow has six columns (source, destination, priority, port, bytes, seconds), but this has %d", len(cells))
	case f.priority != "" && cells[2] != f.priority:
		return fmt.Errorf("this flow has priority %.10s and the first has %.10s: put each priority in a list of its own, with its dscp", cells[2], f.priority)
	}
	f.priority = cells[2]
	return f.add(cells[0], cells[1], cells[4], cells[5], units.Second)
}

// htsim takes Nodes and Connections, and then SRC->DST with pairs of words and values.
func (f *flowFile) htsim(cells []string) (err error) {
	from, to, isFlow := strings.Cut(cells[0], "->")
	switch {
	case len(cells)%2 == 0 && isFlow:
		return fmt.Errorf("%.20q has no value", cells[len(cells)-1])
	case isFlow:
	case len(cells) == 2 && cells[0] == "Connections":
		if f.promised, err = strconv.Atoi(cells[1]); err != nil {
			return fmt.Errorf("%.20q is not a count of connections", cells[1])
		}
		return nil
	case len(cells) == 2 && (cells[0] == "Nodes" || cells[1] == "0"):
		return nil
	default:
		return fmt.Errorf("%.20q is not read: of htsim's file, only flows with a start and a size are; for flows that wait for others, use a collective", cells[0])
	}
	said := map[string]string{}
	for pair := range slices.Chunk(cells[1:], 2) {
		if said[pair[0]] = pair[1]; !slices.Contains([]string{"id", "start", "size"}, pair[0]) {
			return fmt.Errorf("%.20q is not read: a flow may have an id, a start and a size; for flows that wait for others, use a collective", pair[0])
		}
	}
	if said["start"] == "" || said["size"] == "" {
		return errors.New("a flow needs a start and a size")
	}
	unit := map[string]units.Time{"ps": 1, "ns": units.Nanosecond, "us": units.Microsecond}[f.unit]
	if start, _ := strconv.ParseFloat(said["start"], 64); unit == 0 && (start != 0 || f.unit != "") {
		return errors.New("htsim's programs differ on the unit of start: say which, as in list: {file: FILE, unit: ps}, or ns or us")
	}
	return f.add(from, to, said["size"], said["start"], unit)
}

// add takes a flow between two nodes that are numbered from 0, where hosts are from 1.
func (f *flowFile) add(from, to, size, start string, unit units.Time) error {
	row := listRow{at: f.at}
	for _, node := range []string{from, to} {
		n, err := strconv.ParseUint(node, 10, 20)
		if err != nil {
			return fmt.Errorf("%.20q is not the number of a node", node)
		}
		row.cells = append(row.cells, numbered("h", int(n)+1, 0))
	}
	t, err := strconv.ParseFloat(start, 64)
	if t *= float64(unit); err != nil || !(t >= 0 && t <= float64(longestTime)) {
		return fmt.Errorf("%.20q is not a time from 0 to %v", start, longestTime)
	}
	row.cells = append(row.cells, size)
	f.rows, f.starts = append(f.rows, row), append(f.starts, units.Time(math.Round(t)))
	return nil
}

// listed fills in an entry's transfers, and the hosts that they are among.
func (b *builder) listed(f *Flow, entry *value) {
	rows := entry.get("list")
	if f.Pattern = Listed; rows.names != nil && f.DSCP == nil && entry.get("pcp") == nil {
		b.add(rows.at, "the file's flows have priority %.10s, but a flow's priority comes from its class: give this entry the dscp of that priority", rows.names[0])
	}
	seen := map[NodeID]bool{}
	for _, row := range rows.items {
		var ends [2]NodeID
		for i := range ends {
			id, ok := b.node(row.items[i].text, row.at)
			if !ok {
				return
			} else if ends[i] = id; !b.isHost(id) || i == 1 && id == ends[0] {
				b.add(row.at, "a flow runs between two hosts, and this one is from %s to %s", row.items[0].text, row.items[1].text)
				return
			} else if !seen[id] {
				seen[id], f.Among = true, append(f.Among, id)
			}
		}
		f.Transfers = append(f.Transfers, Transfer{ends[0], ends[1], row.items[2].bytes(), row.items[3].time()})
	}
}
