// Package importer reads the settings of real switches and NICs as a partial
// scenario, and writes ECN thresholds back in each switch's own syntax.
// docs/import.md says what is read from each system and what is assumed.
package importer

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/adapter"
	"rocelab/lab/importer/internal/aoscx"
	"rocelab/lab/importer/internal/cumulus"
	"rocelab/lab/importer/internal/eos"
	"rocelab/lab/importer/internal/junos"
	"rocelab/lab/importer/internal/mapping"
	"rocelab/lab/importer/internal/nxos"
	"rocelab/lab/importer/internal/qos"
	"rocelab/lab/importer/internal/sonic"
	"rocelab/lab/internal/files/textfile"
	"rocelab/lab/scenario"
)

const (
	maxFile     = 16 * units.MB
	maxLines    = 500_000
	maxWarnings = 200
)

const systemsRead = "rocelab reads ns-3's topologies, SONiC, Junos, Cumulus, AOS-CX, NX-OS and EOS, and the output of " +
	"mlnx_qos, mlxconfig, niccli, bnxtqos, nicctl, dcb, and grep -r of a NIC's ecn or cc_params folder"

var switches = []*qos.Format{&sonic.Format, &junos.Format, &cumulus.Format, &aoscx.Format, &nxos.Format, &eos.Format}

// file is a user's file, and the formats that it holds: a saved terminal
// session may show both a switch and a NIC.
type file struct {
	*qos.File
	system *qos.Format
	hasNIC bool
	// topology is set where it is one of ns-3, and nothing else.
	topology *topology
}

func (f file) recognized() bool { return f.system != nil || f.hasNIC }

func recognize(name string, data []byte) (file, error) {
	if name == "-" {
		name = "stdin"
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return file{}, fmt.Errorf("%s: %w", qos.Printable(name), err)
	}
	if topologyStart.MatchString(text) {
		t, err := readTopology(name, text)
		return file{File: qos.NewFile(name, ""), topology: t}, err
	}
	if isLongScenario(text) {
		return file{File: qos.NewFile(name, "")}, nil
	}
	if strings.Count(text, "\n") > maxLines {
		return file{}, fmt.Errorf("%s: more lines than the limit of %d", qos.Printable(name), maxLines)
	}
	f := file{File: qos.NewFile(name, text)}
	for _, r := range refused {
		if f.Count(r.signs) > 0 {
			return file{}, fmt.Errorf("%s: this is %s, which rocelab does not read: %s", f.Name, r.name, r.advice)
		}
	}
	best := 0
	for _, format := range switches {
		if score := format.Score(f.File); score > best {
			f.system, best = format, score
		}
	}
	f.hasNIC = adapter.Format.Score(f.File) > 0
	return f, nil
}

// Import reads the files of one switch, of one NIC, or of both. "-" is standard input.
func Import(paths []string, o Options) (*Partial, error) {
	var files []file
	for _, path := range paths {
		data, err := textfile.Read(path, maxFile)
		if err != nil {
			return nil, err
		}
		f, err := recognize(path, data)
		if err != nil {
			return nil, err
		}
		if f.topology != nil {
			return importTopology(f.topology, len(paths) == 1 && reflect.DeepEqual(o, Options{}))
		}
		if !f.recognized() {
			return nil, fmt.Errorf("%s: no QoS settings of a known system are in it; %s", f.Name, systemsRead)
		}
		files = append(files, f)
	}
	return importFiles(files, o)
}

func importTopology(t *topology, alone bool) (*Partial, error) {
	if !alone {
		return nil, fmt.Errorf("%s is a topology of ns-3: import it by itself, and with no option", t.file)
	}
	layers, err := t.layers()
	if err == nil {
		_, err = scenario.ResolveOpen(layers...)
	}
	if err != nil {
		return nil, err
	}
	return &Partial{topology: t, warnings: t.warnings}, nil
}

func importFiles(files []file, o Options) (*Partial, error) {
	var ofSwitch, ofNIC []*qos.File
	var system *qos.Format
	for _, f := range files {
		if f.hasNIC {
			ofNIC = append(ofNIC, f.File)
		}
		if f.system == nil {
			continue
		}
		if system != nil && f.system != system {
			return nil, fmt.Errorf("%s is %s and %s is %s: import one switch at a time, or give each to its own nodes with --with NODES=FILE",
				ofSwitch[0].Name, system.Title, f.Name, f.system.Title)
		}
		system, ofSwitch = f.system, append(ofSwitch, f.File)
	}
	if system == nil && (o.apply != nil || o.facts != mapping.Facts{} || o.speed.Said() || o.metres.Said()) {
		return nil, fmt.Errorf("%s: of the options, only the port applies to a NIC", files[0].Name)
	}

	// The NIC takes the --port that it has, and leaves any other to the switch.
	p := &Partial{root: &mapping.Node{}}
	if ofNIC != nil {
		in := &qos.Input{Files: ofNIC}
		ports := adapter.Format.Read(in)
		i := slices.IndexFunc(o.ports, func(name string) bool { return mapping.Find(ports, name) != nil || system == nil })
		if i >= 0 {
			in.Port, o.ports = o.ports[i], slices.Delete(slices.Clone(o.ports), i, i+1)
		}
		if err := p.add(&adapter.Format, in, ports, o); err != nil {
			return nil, err
		}
	}
	if len(o.ports) > 1 || len(o.ports) > 0 && system == nil {
		return nil, fmt.Errorf("%s: name one port for the switch, and one for the NIC", files[0].Name)
	}
	if system != nil {
		p.config = &Config{format: system, input: qos.Input{Files: ofSwitch, Port: strings.Join(o.ports, ""), Apply: o.apply, Speed: o.speed, Metres: o.metres, Chip: o.facts.Chip}}
		in, ports := p.config.read(ofSwitch)
		o.facts.Balance = in.Balance
		if o.facts.Chip = in.Chip; in.Chip.V.Name != "" && system != &sonic.Format {
			in.Warn(in.Chip.From, "the buffer settings that the files lack are those that SONiC gives a %s, and %s may differ; --chip off leaves them out", in.Chip.V, system.Title)
		}
		if err := p.add(system, in, ports, o); err != nil {
			return nil, err
		}
		p.enterChanged()
	}
	p.listLeft(files)
	// With the other device's settings alone, lint would pass a pair of which it has seen half.
	for _, f := range files {
		if len(p.root.Under) == 0 || f.system == nil && p.root.Get("nic") == nil || !f.hasNIC && p.root.Get("switch") == nil && p.root.Get("link") == nil {
			return nil, fmt.Errorf("%s: it holds no setting that a scenario has%s", f.Name, strings.Join(append([]string{""}, p.Warnings()...), "\n"))
		}
	}
	// The scenario's own checks, such as kmin above kmax, name the device's lines.
	layers, err := p.layers("")
	if err == nil {
		_, err = scenario.ResolveSettings(layers...)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// enterChanged reads the switch again without its later files, so that a line which they override is not called unused.
func (p *Partial) enterChanged() {
	c := p.config
	for n := 1; n < len(c.input.Files); n++ {
		in, ports := c.read(c.input.Files[:n])
		facts := c.facts
		facts.Chip, facts.Balance = in.Chip, in.Balance
		for _, port := range ports {
			if port.Name == "" || mapping.Find(c.chosen, port.Name) != nil {
				r := mapping.Switch("", port, facts)
				if p.root.Get("link.length") != nil {
					r.Used = append(r.Used, port.Metres.From)
				}
				p.ledger.UsedBefore(in, port, append(r.Node.Sources(), r.Used...))
			}
		}
	}
}

// add maps one device.
func (p *Partial) add(format *qos.Format, in *qos.Input, ports []*qos.Port, o Options) error {
	warnings, err := in.Finish()
	if err != nil {
		return err
	}
	var names []string
	for _, f := range in.Files {
		names = append(names, f.Name)
	}
	name, mapPort := names[0], mapping.Switch
	if format.NIC {
		mapPort = mapping.NIC
	} else if len(names) > 1 {
		warnings = append(warnings, strings.Join(names, ", ")+": read as parts of one switch, the later over the earlier")
	}
	mapped := func(port *qos.Port) mapping.Result {
		port.Speed, port.Metres = in.Speed.Or(port.Speed), in.Metres.Or(port.Metres)
		return mapPort(name, port, o.facts)
	}
	g, err := mapping.Choose(name, ports, in.Port, mapped)
	if err != nil {
		return err
	}
	if g.Err != nil {
		return g.Err
	}
	if !format.NIC {
		p.config.facts, p.config.ports, p.config.chosen = o.facts, ports, g.Ports
	}
	link := g.Link(name)
	p.ledger.Add(in)
	for _, port := range g.Ports {
		r := mapped(port)
		if link.Get("length") != nil {
			r.Used = append(r.Used, port.Metres.From)
		}
		p.ledger.Use(in, port, append(r.Node.Sources(), r.Used...))
	}
	heading := format.Title + ", from " + strings.Join(names, ", ")
	if g.Names() != "" {
		heading += "; " + g.Names()
	}
	var nodes []*mapping.Node
	for _, n := range []*mapping.Node{link, g.Node} {
		if n.Under != nil {
			nodes = append(nodes, n)
		}
	}
	p.root.Under = append(nodes, p.root.Under...)
	p.system = format.Name
	p.headings = append([]string{heading}, p.headings...)
	p.warnings = slices.Concat(g.Warnings, warnings, p.warnings)
	return nil
}
