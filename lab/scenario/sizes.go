package scenario

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"rocelab/dataplane/units"
)

// sizeRow is one point of a distribution, as written.
type sizeRow struct {
	at          place
	size, share string
}

// distribution reads sizes: a file's name, or a list of pairs. Either becomes
// a list of pairs, so that a saved scenario stands alone.
func (r *reader) distribution(n *yaml.Node) *value {
	at := r.place(n)
	if n.Kind != yaml.SequenceNode {
		return r.fromFile("sizes", n, r.sizesFile)
	}
	var rows []sizeRow
	for _, pair := range n.Content {
		if pair = follow(pair); pair.Kind != yaml.SequenceNode || len(pair.Content) != 2 {
			r.add(r.place(pair), "sizes must be a file's name, or pairs such as [[1KB, 0%%], [1MB, 100%%]]")
			return nil
		}
		rows = append(rows, sizeRow{r.place(pair), textOf(follow(pair.Content[0])), textOf(follow(pair.Content[1]))})
	}
	return r.points(rows, at)
}

// sizesFile also takes the two public layouts whose sizes may count packets: Homa's, which
// opens with its mean, and that of ns-2, with a column of ones in the middle.
func (r *reader) sizesFile(f dataFile, at place) *value {
	unit, err := aSize.parse(cmp.Or(f.unit, "1"))
	if err != nil {
		r.add(at, "unit: %v", err)
		return nil
	}
	var rows []sizeRow
	inDoubt := false
	for at, line := range f.lines {
		cells := cellsOf(line)
		if len(cells) == 3 && cells[1] == "1" {
			cells, inDoubt = slices.Delete(cells, 1, 2), true
		}
		switch {
		case len(cells) == 0, len(rows) > mostSizes:
		case len(rows) == 0 && unicode.IsLetter([]rune(cells[0])[0]):
			// A heading may say that the column is not in bytes.
			if unit := unitInHeading(line); unit != "" && f.unit == "" {
				r.add(at, "the heading speaks of %s, but sizes are read as bytes: write the unit after each, or state it, as in sizes: {file: FILE, unit: 1KB}", unit)
				return nil
			}
		case len(cells) == 1 && len(rows) == 0 && !inDoubt:
			inDoubt = true
		case len(cells) != 2:
			r.add(at, "a line must hold two columns, a size in bytes and its cumulative share, but this has %d", len(cells))
			return nil
		default:
			if n, err := strconv.ParseFloat(cells[0], 64); err == nil && f.unit != "" {
				cells[0] = printNumber(math.Round(n * float64(unit.n)))
			} else if err == nil && inDoubt {
				r.add(at, "files of this layout often count packets: state the unit, as in sizes: {file: FILE, unit: 1460B}, or 1B for bytes")
				return nil
			} else if f.unit != "" {
				r.add(at, "%.20q is not a bare number, so unit cannot apply to it", cells[0])
				return nil
			}
			// A share never has thousands, so a comma in it is a decimal one.
			rows = append(rows, sizeRow{at, cells[0], strings.Replace(cells[1], ",", ".", 1)})
		}
	}
	return r.points(rows, at)
}

func unitInHeading(line string) string {
	for _, word := range strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch strings.ToLower(word) {
		case "kb", "kib", "mb", "mib", "kbytes", "kilobytes", "megabytes", "bits", "packets", "pkts":
			return word
		}
	}
	return ""
}

// cellsOf splits a line at the first kind of separator that it holds.
func cellsOf(line string) []string {
	line = strings.Trim(line, " \t\n,;")
	var parts []string
	switch {
	case strings.ContainsAny(line, ";\t|"):
		parts = strings.FieldsFunc(line, func(r rune) bool { return r == ';' || r == '\t' || r == '|' })
	case strings.Contains(line, `",`):
		parts = strings.Split(line, `",`)
	case strings.Contains(line, `,"`):
		parts = strings.Split(line, `,"`)
	case strings.Contains(line, ", "):
		parts = strings.Split(line, ", ")
	case strings.Contains(strings.TrimSuffix(line, " %"), " "):
		parts = strings.Fields(strings.ReplaceAll(line, " %", "%"))
	default:
		parts = strings.Split(line, ",")
	}
	var cells []string
	for _, part := range parts {
		if part = strings.Trim(part, ` ",`); part != "" {
			cells = append(cells, part)
		}
	}
	return cells
}

// points checks a distribution. Its last share tells whether bare numbers run to 1 or to 100.
func (r *reader) points(rows []sizeRow, at place) *value {
	if len(rows) == 0 || len(rows) > mostSizes {
		r.add(at, "sizes must hold from 1 to %d points, each a size and its cumulative share", mostSizes)
		return nil
	}
	last := rows[len(rows)-1]
	top, _ := parseNumber(last.share)
	if top != 1 && top != 100 {
		r.add(last.at, "the last cumulative share must be 100 or 1, not %.20q: is the distribution cut short, or are its columns swapped?", last.share)
		return nil
	}
	out := &value{form: list, at: at}
	var size, share value
	for _, row := range rows {
		before, shareBefore := size, share
		var err error
		if size, err = aSizeOrZero.parse(row.size); err != nil {
			r.add(row.at, "%v", err)
			return nil
		}
		f, ok := parseNumber(row.share)
		if bare := !strings.HasSuffix(row.share, "%"); bare && top == 100 {
			f, ok = parseNumber(row.share + "%")
			if plain, isNumber := parseNumber(row.share); !ok {
				f, ok = plain/100, isNumber
			}
		} else if bare && f != 0 && strings.HasSuffix(last.share, "%") {
			r.add(row.at, "the share %.20q needs a %% sign, as the last one has", row.share)
			return nil
		}
		share = value{form: word, text: units.Probability(max(f, 0)).String(), f: max(f, 0)}
		switch {
		case !ok || f < 0 || f > 1:
			r.add(row.at, "%.20q is not a share from 0 to %s", row.share, last.share)
			return nil
		case size.n < before.n:
			r.add(row.at, "the size %s is below the one before, %s: sizes must rise", size.text, before.text)
			return nil
		case share.f < shareBefore.f:
			r.add(row.at, "the share %s is below the one before, %s: shares must be cumulative", share.text, shareBefore.text)
			return nil
		case size.n == 0 && share.f == 1:
			r.add(row.at, "every flow of this distribution is empty")
			return nil
		}
		size.form = word
		out.items = append(out.items, &value{form: list, items: []*value{new(size), new(share)}})
	}
	return out
}
