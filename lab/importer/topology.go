package importer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
	"rocelab/lab/scenario"
)

// An ns-3 topology opens with its counts of nodes, switches and links, and then the switches' numbers.
var topologyStart = regexp.MustCompile(`^\s*\d+[ \t]+\d+[ \t]+\d+\s+(\d+\s+)*\d+[ \t]+\d+[ \t]+[\d.]+[A-Za-z]`)

// topology is the fabric of such a file. Node n is the host h(n+1), or the switch s(n+1).
type topology struct {
	Links []topologyLink `json:"links"`
	// Switches names all that a link reaches, since one with a single link would be taken for a host.
	Switches map[string]struct{} `json:"switches"`

	file     string
	warnings []string
}

type topologyLink struct {
	Between [2]string `json:"between"`
	Rate    string    `json:"rate"`
	Delay   string    `json:"delay"`
	Count   int       `json:"count"`

	line int
}

// word is one of a file, which like ns-3 we read whatever its lines.
type word struct {
	text string
	line int
}

const (
	linkColumns          = 5
	mostNodes, mostLinks = 1_000_000, 40_000
)

// wordsOf stops once it has more than any topology can.
func wordsOf(text string) (words []word) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		for w := range strings.FieldsSeq(line) {
			if words = append(words, word{w, number}); len(words) > 3+mostNodes+linkColumns*mostLinks {
				return words
			}
		}
	}
	return words
}

func readTopology(name, text string) (*topology, error) {
	words := wordsOf(text)
	t := &topology{Switches: map[string]struct{}{}, file: qos.Printable(name)}
	var err error
	number := func(w word, below int) int {
		n, bad := strconv.Atoi(w.text)
		if err == nil && (bad != nil || n < 0 || n >= below) {
			err = fmt.Errorf("%s:%d: %.20q is not a number from 0 to %d", t.file, w.line, w.text, below-1)
		}
		return n
	}
	nodes, switches, links := number(words[0], mostNodes), number(words[1], mostNodes), number(words[2], mostNodes)
	if want := 3 + switches + linkColumns*links; err != nil {
		return nil, err
	} else if switches == 0 || links > mostLinks {
		return nil, fmt.Errorf("%s:%d: a topology needs a switch, and may have up to %d links; this has %d switches and %d links", t.file, words[0].line, mostLinks, switches, links)
	} else if len(words) < want {
		return nil, fmt.Errorf("%s: it promises %d switches and %d links, each with five columns, but ends before those: is it cut short?", t.file, switches, links)
	} else if len(words) > want {
		t.warnings = append(t.warnings, fmt.Sprintf("%s:%d: what follows the %d links of the first line is left out, as ns-3 leaves it", t.file, words[want].line, links))
	}
	isSwitch := map[int]bool{}
	for _, w := range words[3:][:switches] {
		isSwitch[number(w, nodes)] = true
	}
	nameOf := func(w word) string {
		n := number(w, nodes)
		if !isSwitch[n] {
			return fmt.Sprint("h", n+1)
		}
		name := fmt.Sprint("s", n+1)
		t.Switches[name] = struct{}{}
		return name
	}
	places, lossy := map[[2]string]int{}, false
	for row := range slices.Chunk(words[3+switches:][:linkColumns*links], linkColumns) {
		l := topologyLink{Between: [2]string{nameOf(row[0]), nameOf(row[1])}, Count: 1, line: row[0].line}
		slices.Sort(l.Between[:])
		rate, badRate := units.ParseRate(row[2].text)
		delay, badDelay := units.ParseTime(row[3].text)
		loss, badLoss := strconv.ParseFloat(row[4].text, 64)
		l.Rate, l.Delay = rate.String(), delay.String()
		switch i, again := places[l.Between]; {
		case err != nil:
			return nil, err
		case badRate != nil || badDelay != nil || badLoss != nil:
			return nil, fmt.Errorf("%s:%d: a link is two nodes, a rate, a delay and an error rate, as in 0 32 100Gbps 0.001ms 0", t.file, row[0].line)
		case l.Between[0] == l.Between[1]:
			return nil, fmt.Errorf("%s:%d: this link joins node %s to itself", t.file, row[0].line, row[0].text)
		case again && (t.Links[i].Rate != l.Rate || t.Links[i].Delay != l.Delay):
			return nil, fmt.Errorf("%s:%d: links side by side must be alike, and this differs from an earlier one", t.file, row[0].line)
		case again:
			t.Links[i].Count++
		default:
			places[l.Between], t.Links = len(t.Links), append(t.Links, l)
		}
		if loss != 0 && !lossy {
			lossy, t.warnings = true, append(t.warnings, fmt.Sprintf("%s:%d: error rates are left out; give the link a loss event", t.file, row[0].line))
		}
	}
	return t, err
}

func (l topologyLink) yaml() string {
	text := fmt.Sprintf("{between: [%s, %s], rate: %s, delay: %s", l.Between[0], l.Between[1], l.Rate, l.Delay)
	if l.Count > 1 {
		text += fmt.Sprintf(", count: %d", l.Count)
	}
	return text + "}"
}

func (t *topology) switchesYAML() string {
	var switches []string
	for _, name := range slices.Sorted(maps.Keys(t.Switches)) {
		switches = append(switches, name+": {}")
	}
	return "switches: {" + strings.Join(switches, ", ") + "}"
}

func (t *topology) yaml() []byte {
	text := fmt.Appendf(nil, "# The topology of ns-3, from %s\nlinks:\n", t.file)
	for _, l := range t.Links {
		text = fmt.Appendf(text, "  - %s\n", l.yaml())
	}
	return fmt.Appendln(text, t.switchesYAML())
}

// layers puts the fabric in the place of any that is there. Each link keeps its line, so that a mistake in it names the right one.
func (t *topology) layers() ([]*scenario.Layer, error) {
	text, line := fmt.Appendf(nil, "{topology: null, %s, links: [", t.switchesYAML()), 1
	for _, l := range t.Links {
		text, line = fmt.Appendf(text, "%s%s,", strings.Repeat("\n", l.line-line), l.yaml()), l.line
	}
	layer, err := scenario.Parse(t.file, append(text, "]}"...))
	return []*scenario.Layer{layer}, err
}
