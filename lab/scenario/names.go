package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// checkText vets any name that will be shown to people.
func checkText(name string) error {
	switch {
	case name == "":
		return errors.New("a name is empty")
	case utf8.RuneCountInString(name) > longestName:
		return fmt.Errorf("the name %.20q... is longer than the limit of %d characters", name, longestName)
	case strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("the name %q holds a character that cannot be printed", name)
	}
	return nil
}

// checkName vets a name that lists, ranges and port names are made of.
func checkName(name string) error {
	for _, mark := range []string{":", ",", "/", ".."} {
		if strings.Contains(name, mark) {
			return fmt.Errorf("the name %q may not hold %q", name, mark)
		}
	}
	return checkText(name)
}

// cutNumber splits h12 into h and 12.
func cutNumber(name string) (stem, digits string) {
	stem = strings.TrimRight(name, "0123456789")
	return stem, name[len(stem):]
}

// numbered writes n with at least as many digits as width.
func numbered(stem string, n, width int) string {
	digits := strconv.Itoa(n)
	return stem + strings.Repeat("0", max(0, width-len(digits))) + digits
}

// expand reads names, ranges and comma lists of both: h1..h4,h7.
func expand(text string, check func(string) error) ([]string, error) {
	var names []string
	for part := range strings.SplitSeq(text, ",") {
		first, last, isRange := strings.Cut(part, "..")
		first, last = strings.TrimSpace(first), strings.TrimSpace(last)
		if err := check(first); err != nil {
			return nil, err
		}
		stem, low := cutNumber(first)
		lastStem, high := cutNumber(last)
		from, err1 := strconv.Atoi(low)
		to, err2 := strconv.Atoi(high)
		switch {
		case !isRange:
			names, from, to = append(names, first), 1, 0
		case err1 != nil || err2 != nil || lastStem != stem && lastStem != "":
			return nil, fmt.Errorf("%q is not a range: its ends must differ only in their last number, as in h1..h4", part)
		case to < from:
			return nil, fmt.Errorf("the range %s runs backwards: write %s%s..%s", part, stem, high, first)
		default:
			if err := check(numbered(stem, to, len(low))); err != nil {
				return nil, err
			}
		}
		if to-from >= mostHosts-len(names) {
			return nil, fmt.Errorf("%.40q holds more names than the limit of %d", text, mostHosts)
		}
		for i := 0; i <= to-from; i++ {
			names = append(names, numbered(stem, from+i, len(low)))
		}
	}
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return nil, fmt.Errorf("%s is listed twice", name)
		}
		seen[name] = true
	}
	return names, nil
}

// runs is the reverse of expand: the fewest ranges that give these names in this order.
func runs(names []string) []string {
	var out []string
	for i := 0; i < len(names); {
		stem, digits := cutNumber(names[i])
		n, err := strconv.Atoi(digits)
		end := i + 1
		for err == nil && end < len(names) && n+end-i > 0 && names[end] == numbered(stem, n+end-i, len(digits)) {
			end++
		}
		if end == i+1 {
			out = append(out, names[i])
		} else {
			out = append(out, names[i]+".."+names[end-1])
		}
		i = end
	}
	return out
}

// natural orders names with h2 before h10.
func natural(a, b string) int {
	for x, y := a, b; x != "" && y != ""; {
		i, j := leadingDigits(x), leadingDigits(y)
		var order int
		if i > 0 && j > 0 {
			m, n := strings.TrimLeft(x[:i], "0"), strings.TrimLeft(y[:j], "0")
			order = cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n), cmp.Compare(i, j))
		} else {
			i, j, order = 1, 1, cmp.Compare(x[0], y[0])
		}
		if order != 0 {
			return order
		}
		x, y = x[i:], y[j:]
	}
	return cmp.Compare(len(a), len(b))
}

func leadingDigits(s string) int {
	i := 0
	for i < len(s) && '0' <= s[i] && s[i] <= '9' {
		i++
	}
	return i
}

// checkPeer vets PEER or PEER/2, which name a port within its node.
func checkPeer(text string) error {
	name, nth, parallel := strings.Cut(text, "/")
	if n, err := strconv.Atoi(nth); parallel && (err != nil || n < 1 || nth != strconv.Itoa(n)) {
		return fmt.Errorf("%q is not a port: name the node at its far end, as in spine1, or spine1/2 for the second link to it", text)
	}
	return checkName(name)
}

// cutStep takes the first step off a dotted path. A range's dots stay in the
// step, and so does anything in double quotes.
func cutStep(path string) (step, rest string) {
	if quoted, err := strconv.QuotedPrefix(path); err == nil && path[0] == '"' {
		step, _ = strconv.Unquote(quoted)
		return step, strings.TrimPrefix(path[len(quoted):], ".")
	}
	for i := 0; i < len(path)-1; i++ {
		if strings.HasPrefix(path[i:], "..") {
			i++
		} else if path[i] == '.' {
			return path[:i], path[i+1:]
		}
	}
	return path, ""
}

// cutAssignment parts KEY=VALUE at the first = that is not in a quoted step.
func cutAssignment(text string) (path, value string, ok bool) {
	for i := 0; i < len(text); i++ {
		if text[i] == '=' {
			return text[:i], text[i+1:], true
		} else if quoted, err := strconv.QuotedPrefix(text[i:]); err == nil && text[i] == '"' && (i == 0 || text[i-1] == '.') {
			i += len(quoted) - 1
		}
	}
	return text, "", false
}

// quoteStep writes a step so that cutStep finds it whole.
func quoteStep(step string) string {
	if strings.ContainsAny(strings.ReplaceAll(step, "..", ""), `."`) {
		return strconv.Quote(step)
	}
	return step
}
