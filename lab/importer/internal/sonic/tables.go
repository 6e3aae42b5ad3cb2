package sonic

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

// entry is one key of a table, with its fields.
type entry struct {
	from   qos.Source
	fields qos.Table[qos.Value[string]]
}

func (e *entry) get(field string) qos.Value[string] { return *e.fields.Get(field) }

// over is e laid over another entry, which may be nil, for keys that overlap.
func (e *entry) over(under *entry) *entry {
	if under == nil {
		return e
	}
	both := &entry{from: e.from}
	for _, part := range []*entry{under, e} {
		for _, field := range part.fields.Names {
			*both.fields.At(field) = part.get(field)
		}
	}
	return both
}

// ref reads a field that names another entry, plainly or as [TABLE|name].
func (e *entry) ref(field string) qos.Value[string] {
	v := e.get(field)
	if _, name, old := strings.Cut(strings.Trim(v.V, "[]"), "|"); old {
		v.V = name
	}
	if v.V == "" {
		return qos.Value[string]{}
	}
	return v
}

// database is CONFIG_DB. A later file changes it field by field, as `config load` does.
type database struct {
	qos.Table[qos.Table[entry]]
}

// load reads each JSON object in a file, which may be a session that shows
// several. What stands around them is prompts and commands.
func (db *database) load(in *qos.Input, f *qos.File) {
	const mostObjects = 16
	for lines, objects := f.Lines, 0; ; objects++ {
		first := slices.IndexFunc(lines, func(l qos.Line) bool { return l.Text[0] == '{' || signs.MatchString(l.Text) })
		switch {
		case first < 0:
			return
		case lines[first].Text[0] != '{':
			in.Fail(lines[first].From, "SONiC's tables must be inside one JSON object: put { and } around them")
			return
		case objects == mostObjects:
			in.Fail(lines[first].From, "more JSON objects than the limit of %d", mostObjects)
			return
		}
		last := db.object(in, f.Name, qos.Text(lines[first:]))
		if name := db.Get("DEVICE_METADATA").Get("localhost").get("hostname"); name.Said() {
			in.Hostname(name.V, name.From)
		}
		next := slices.IndexFunc(lines[first+1:], func(l qos.Line) bool { return l.From.Line > last })
		if next < 0 {
			return
		}
		lines = lines[first+1+next:]
	}
}

// object walks JSON token by token, since a decoded map would lose the lines.
// It returns the line that it ends on.
func (db *database) object(in *qos.Input, file, text string) int {
	var breaks []int
	for i := range len(text) {
		if text[i] == '\n' {
			breaks = append(breaks, i)
		}
	}
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	here := func() qos.Source {
		return qos.Source{File: file, Line: 1 + sort.SearchInts(breaks, int(dec.InputOffset())), Item: int(dec.InputOffset())}
	}
	var list []string
	var items []qos.Source
	var walk func(path []string) error
	walk = func(path []string) error {
		token, err := dec.Token()
		if err != nil {
			return err
		}
		open, nested := token.(json.Delim)
		if !nested {
			if len(path) == 3 && token != nil {
				db.set(in, path, qos.Printable(fmt.Sprint(token)), here())
			}
			// A list, as YANG tools write pfc_enable, is CONFIG_DB's text with commas.
			if len(path) == 4 && path[3] == "" && token != nil {
				if isQoS(path[0]) {
					items = append(items, here())
				}
				list = append(list, qos.Printable(fmt.Sprint(token)))
			}
			return nil
		}
		if len(path) == 1 {
			// An empty table says that there is none of its kind.
			db.At(path[0])
		}
		opened := here()
		if len(path) > 32 {
			return errors.New("it is nested too deeply")
		}
		for dec.More() {
			name := ""
			if open == '{' {
				if token, err = dec.Token(); err != nil {
					return err
				}
				name = qos.Printable(fmt.Sprint(token))
				if len(path) == 1 {
					db.At(path[0]).At(name).from = here()
				}
			}
			if err := walk(append(path, name)); err != nil {
				return err
			}
		}
		if len(path) == 3 && list != nil {
			db.set(in, path, strings.Join(list, ","), opened)
			for _, item := range items {
				in.ClaimIn(path[0], item)
			}
			in.Through(opened, items...)
			list, items = nil, nil
		}
		_, err = dec.Token()
		return err
	}
	if err := walk(nil); err != nil {
		in.Fail(here(), "the JSON is broken or cut short here: %v", err)
	} else if rest, _, _ := strings.Cut(text[dec.InputOffset():], "\n"); signs.MatchString(rest) || strings.TrimSpace(rest) == "{" {
		in.Fail(here(), "more JSON follows the object that ends here: start it on a new line")
	}
	return here().Line
}

func (db *database) set(in *qos.Input, path []string, value string, from qos.Source) {
	if e := db.At(path[0]).At(path[1]); isQoS(path[0]) {
		in.ClaimIn(path[0], from)
		in.ClaimIn(path[0], e.from)
		in.Through(from, e.from)
	} else if path[2] == "pfc_asym" {
		in.ClaimIn(path[0], from)
	}
	*db.At(path[0]).At(path[1]).fields.At(path[2]) = qos.Of(value, from)
}

// row is a line of pg_profile_lookup.ini.
type row struct {
	speed, metres int
	profile       *entry
}

// lookupRows reads the table from which buffermgrd makes lossless profiles.
func lookupRows(in *qos.Input, f *qos.File) []row {
	var rows []row
	for _, l := range f.Lines {
		if l.Text[0] == '#' || l.Prompt != "" {
			continue
		}
		if !lookupRow.MatchString(l.Text) {
			in.Fail(l.From, "want the columns speed, cable, size, xon, xoff and threshold")
			continue
		}
		e := &entry{from: l.From}
		for i, field := range []string{"size", "xon", "xoff", "dynamic_th", "xon_offset"}[:len(l.Words)-2] {
			from := l.From
			from.Item = i + 1
			in.Claim(from)
			*e.fields.At(field) = qos.Of(l.Words[2+i], from)
		}
		rows = append(rows, row{in.Int(qos.Of(l.Words[0], l.From), 1, 10_000_000), metres(in, qos.Of(l.Words[1], l.From)).V, e})
	}
	return rows
}

func metres(in *qos.Input, v qos.Value[string]) qos.Value[int] {
	if !v.Said() {
		return qos.Value[int]{}
	}
	v.V, _, _ = strings.Cut(strings.TrimSuffix(v.V, "m"), ".")
	return qos.Of(in.Int(v, 0, 1_000_000), v.From)
}
