package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"rocelab/lab/importer/internal/qos"
	"rocelab/lab/internal/files/textfile"
	"rocelab/lab/scenario"
)

// argument is [NODES=]FILE[,OPTION=VALUE]...
type argument struct {
	nodes, path string
	forNodes    bool
	options     [][2]string
}

var lastOption = regexp.MustCompile(`^(.+),(` + optionNames + `)=([^=]*)$`)

// split takes an argument for a plain path wherever there is such a file.
func split(arg string) argument {
	a := argument{path: arg}
	for !exists(a.path) {
		m := lastOption.FindStringSubmatch(a.path)
		if m == nil {
			break
		}
		a.path, a.options = m[1], append([][2]string{{m[2], m[3]}}, a.options...)
	}
	if nodes, path, ok := strings.Cut(a.path, "="); ok && !exists(a.path) {
		a.nodes, a.path, a.forNodes = nodes, path, true
	}
	return a
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

var scenarioStart = regexp.MustCompile(`^(?:[\s{]|---|#.*\n)*"?(?:version|name|seed|duration|topology|links?|switch|switches|nic|hosts|flows|events)"?:[\s{\["]`)

var yamlKey = regexp.MustCompile(`^[-{\s]*"?[\w.]+"?:`)

// isLongScenario spares a long scenario the search of every line for the signs
// of each system, which takes seconds, so that its own limits refuse it at once.
func isLongScenario(text string) bool {
	const long = 256 << 10
	return len(text) > long && scenarioStart.MatchString(text[:long])
}

// devices is the files that are imported together, for the same nodes.
type devices struct {
	files   []file
	options Options
}

// Layers reads arguments of the form [NODES=]FILE[,OPTION=VALUE]..., where each
// file is a scenario or a device's own settings, and the options are those of
// Options.Set. Devices' files for the same nodes are imported together unless a
// scenario stands between them. The layers are in the order in which they apply.
func Layers(args []string) (layers []*scenario.Layer, warnings []string, err error) {
	layers, _, warnings, err = Load(args)
	return layers, warnings, err
}

// Load is Layers, and also gives each switch whose own files were among them.
func Load(args []string) (layers []*scenario.Layer, configs []*Config, warnings []string, err error) {
	var pending qos.Table[devices]
	flush := func() error {
		for _, nodes := range pending.Names {
			p, err := importFiles(pending.Get(nodes).files, pending.Get(nodes).options)
			if err != nil {
				return errors.New(asOptions(err.Error()))
			}
			more, err := p.layers(nodes)
			if err != nil {
				return err
			}
			if layers = append(layers, more...); p.config != nil {
				configs = append(configs, p.config)
			}
			if link := p.root.Get("link"); link != nil && nodes != "" {
				warnings = append(warnings, link.Origin().Say("the port's speed and cable are left out, as the file is for some nodes only"))
			}
			for _, w := range p.Warnings() {
				warnings = append(warnings, asOptions(w))
			}
		}
		pending = qos.Table[devices]{}
		return nil
	}
	for _, arg := range args {
		a := split(arg)
		if path, option, ok := strings.Cut(a.nodes, ","); ok && exists(path) {
			return nil, nil, nil, fmt.Errorf("%s: %q is no option: %w", path, option, errNoOption)
		}
		data, err := textfile.Read(a.path, maxFile)
		if err != nil {
			return nil, nil, nil, err
		}
		f, err := recognize(a.path, data)
		if err != nil {
			return nil, nil, nil, err
		}
		if a.forNodes && a.nodes == "" {
			return nil, nil, nil, fmt.Errorf("%s: name the nodes before the =, or leave it out", arg)
		}
		if t := f.topology; t != nil && a.options == nil && !a.forNodes {
			more, err := t.layers()
			if err = cmp.Or(err, flush()); err != nil {
				return nil, nil, nil, err
			}
			layers, warnings = append(layers, more...), append(warnings, t.warnings...)
			continue
		} else if t != nil {
			return nil, nil, nil, fmt.Errorf("%s is a topology of ns-3, which takes no nodes and no option", t.file)
		}
		if f.recognized() {
			d := pending.At(a.nodes)
			d.files = append(d.files, f)
			for _, o := range a.options {
				if err := d.options.Set(o[0], o[1]); err != nil {
					return nil, nil, nil, fmt.Errorf("%s: %s: %w", f.Name, o[0], err)
				}
			}
			continue
		}
		if a.options != nil {
			return nil, nil, nil, fmt.Errorf("%s: %s= is for a switch's or a NIC's own settings, and this is neither", f.Name, a.options[0][0])
		}
		layer, err := scenario.Parse(a.path, data)
		if err == nil {
			err = flush()
		} else if !slices.ContainsFunc(f.Lines, func(l qos.Line) bool { return yamlKey.MatchString(l.Text) }) && len(f.Lines) > 0 {
			err = fmt.Errorf("%w\nif it is a device's own file, it is of no known system; %s", err, systemsRead)
		}
		if err != nil {
			return nil, nil, nil, err
		}
		if a.forNodes {
			layer = layer.Only(a.nodes)
		}
		layers = append(layers, layer)
	}
	if err := flush(); err != nil {
		return nil, nil, nil, err
	}
	return layers, configs, warnings, nil
}

var flagName = regexp.MustCompile(` --(` + optionNames + `)\b( [^\s,;]+)?`)

// asOptions rewords advice that names import's flags, which other verbs lack.
func asOptions(message string) string {
	return flagName.ReplaceAllStringFunc(message, func(match string) string {
		m := flagName.FindStringSubmatch(match)
		return " FILE," + m[1] + "=" + strings.TrimSpace(m[2])
	})
}
