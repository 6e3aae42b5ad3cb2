package scenario

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"rocelab/lab/internal/test/reference"
)

// sections have a table each in the manual. Keys that several share are described in the first.
var sections = []string{
	"link", "links", "topology", "switch", "switch.ecn", "switch.pfc", "switch.qcn", "switch.lossy", "switches",
	"nic", "nic.dcqcn", "nic.cnp", "nic.dctcp", "nic.timely", "nic.qcn", "hosts", "flows", "events",
}

func TestReference(t *testing.T) {
	w := tableWriter{described: map[[2]string]description{}}
	for _, section := range append(sections, "") {
		k, columns := rootKey, []string{"Default"}
		for step := range strings.FieldsFuncSeq(section, func(r rune) bool { return r == '.' }) {
			k = k.child(step)
		}
		if w.section, w.profiles = section, nil; section == "nic.dcqcn" || section == "nic.cnp" {
			w.profiles = nicKey.child("profile").leaf.choices
			columns = w.profiles
		}
		w.table = reference.New(slices.Concat([]string{"Key"}, columns, []string{"Meaning"})...)
		w.rows("", k)
		w.table.Keep(t, "scenario.md", cmp.Or(section, "top"))
	}
}

type tableWriter struct {
	table    *reference.Table
	section  string
	profiles []string
	// described is by a key's name and doc.
	described map[[2]string]description
}

type description struct{ under, def string }

func (w *tableWriter) rows(prefix string, parent *key) {
	var repeats []string
	var first description
	for _, k := range cmp.Or(parent.each, parent).fields {
		path := strings.TrimPrefix(w.section+"."+prefix+k.name, ".")
		earlier, ok := w.described[[2]string{k.name, k.doc}]
		switch {
		case w.section == "" && (slices.Contains(sections, path) || k.shape == isExpect):
			w.table.Row("["+reference.Code(path)+"](#"+path+")", "", k.doc)
		case slices.Contains(sections, path), parent == setKey, parent == hostsKey && k == nicKey, parent == switchesKey && k != portsKey:
		case ok && (k.def == "" || k.def == "auto" || k.def == earlier.def):
			repeats, first = append(repeats, prefix+k.name), cmp.Or(first, description{earlier.under, k.def})
		default:
			w.described[[2]string{k.name, k.doc}] = description{strings.TrimSuffix(path, "."+k.name), k.def}
			w.table.Row(slices.Concat([]string{reference.Code(prefix + k.name)}, w.defaults(path, k), []string{meaning(k)})...)
			if k.name != "ports" { // which takes the keys of a switch, as its own row says
				w.rows(prefix+k.name+".", k)
			}
		}
	}
	if repeats != nil {
		w.table.Row(reference.Code(repeats...), reference.Code(strings.Replace(first.def, "{}", "", 1)), "As under "+reference.Code(first.under)+".")
	}
}

func (w *tableWriter) defaults(path string, k *key) (cells []string) {
	for _, name := range w.profiles {
		nic := fillNIC(newTable(place{}).put("profile", &value{form: word, text: name}))
		cells = append(cells, nic.get(strings.Split(path, ".")[1:]...).text)
	}
	if cells != nil {
		return cells
	}
	return []string{reference.Code(strings.Replace(k.def, "{}", "", 1))}
}

// meaning adds to a key's doc the words that it may be, unless it names them.
func meaning(k *key) string {
	unnamed := func(word string) bool { return word != k.def && !strings.Contains(k.doc, "`"+word+"`") }
	text := k.doc
	if k.leaf != nil && slices.ContainsFunc(k.leaf.choices, unnamed) {
		text = strings.TrimSuffix(text, ".") + ": " + reference.Code(k.leaf.choices...) + "."
	}
	if k.canOff && unnamed("off") {
		text += " May be `off`."
	}
	return text
}
