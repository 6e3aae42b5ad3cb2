package junos

import (
	"regexp"
	"slices"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

// maxDepth bounds the words of the blocks around a statement.
const maxDepth = 64

var (
	token   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|/\*|\*/|[{};\[\]#]|[^\s{};\[\]"]+`)
	banner  = regexp.MustCompile(`^(?:\{[\w:-]+\})?(?:\[edit ?([^\]]*)\])?$`)
	setLine = regexp.MustCompile(`(?i)^(set|delete|deactivate|activate) `)
)

// stanzas are the blocks of class-of-service that show at the top when it is
// displayed by itself. Its interfaces block is told apart by its contents.
var stanzas = []string{"classifiers", "code-point-aliases", "drop-profiles", "forwarding-classes", "forwarding-class-sets", "congestion-notification-profile",
	"scheduler-maps", "schedulers", "shared-buffer", "dedicated-buffer", "traffic-control-profiles", "rewrite-rules"}

// wanted are the top-level blocks that are read. Policies and routes, which are most of a big file, are not kept.
var wanted = []string{"class-of-service", "groups", "apply-groups", "system", "interfaces", "firewall", "forwarding-options"}

var otherCommands = []string{"commit", "show", "run", "exit", "quit", "up", "top", "insert", "annotate"}

var bindingWords = []string{"scheduler-map", "congestion-notification-profile", "classifiers", "forwarding-class-set", "rewrite-rules"}

// flattener turns both of Junos's forms into whole paths, as `display set` does.
type flattener struct {
	in    *qos.Input
	lines []qos.Line
	// inactive holds the paths named by deactivate.
	inactive [][]string
	// dropped holds the words of the statements that are in the files and not in force.
	dropped map[string]bool

	// blocks holds the heading of each open brace, and words the statement so far.
	blocks    [][]string
	headings  []qos.Source
	items     int
	words     []string
	start     qos.Source
	inComment bool
}

func (f *flattener) file(file *qos.File) {
	var edit []string
	var entered [][]string
	afterQoS := false
	for _, l := range file.Lines {
		follows := afterQoS
		afterQoS = false
		if m := banner.FindStringSubmatch(l.Text); m != nil {
			edit = strings.Fields(m[1])
			continue
		}
		words := f.tokens(l.Text)
		switch {
		case len(words) == 0:
		case len(f.blocks) == 0 && setLine.MatchString(l.Text):
			f.words = nil
			path := complete(slices.Concat(edit, words[1:]))
			f.command(strings.ToLower(words[0]), path, l.From)
			afterQoS = isRead(path)
		case len(f.blocks) == 0 && words[0] == "edit" && len(edit) < maxDepth:
			entered, edit = append(entered, edit), slices.Concat(edit, words[1:])
		case len(f.blocks) == 0 && l.Text == "top":
			entered, edit = nil, nil
		case len(f.blocks) == 0 && (l.Text == "exit" || l.Text == "up") && len(entered) > 0:
			entered, edit = entered[:len(entered)-1], entered[len(entered)-1]
		case l.Prompt != "":
		case len(f.blocks) == 0 && !strings.ContainsAny(l.Text, "{};"):
			// Outside any block, this is a message of the terminal session, or the rest of a long line.
			if follows && !slices.Contains(otherCommands, words[0]) {
				f.in.Warn(l.From, "not understood: this is no command; if it is the end of the line above, join the two")
			}
		default:
			for _, word := range words {
				f.brace(word, edit, l.From)
			}
		}
	}
	if len(f.blocks) > 0 {
		f.in.Fail(file.Lines[len(file.Lines)-1].From, "the file ends inside a block, so it may be cut short: a } is missing")
	}
	f.blocks, f.headings, f.words, f.inComment = nil, nil, nil, false
}

// tokens drops comments, quotes and the brackets of lists.
func (f *flattener) tokens(text string) []string {
	var words []string
	for _, t := range token.FindAllString(text, -1) {
		switch {
		case f.inComment:
			f.inComment = !strings.HasSuffix(t, "*/")
		case t == "/*":
			f.inComment = true
		case t == "#":
			return words
		case t[0] == '"':
			// A quoted brace is text.
			if t = t[1 : len(t)-1]; len(t) > 1 || !strings.ContainsAny(t, "{};") {
				words = append(words, t)
			}
		case t != "[" && t != "]":
			words = append(words, t)
		}
	}
	return words
}

func (f *flattener) brace(word string, edit []string, from qos.Source) {
	switch word {
	case "{":
		if len(f.blocks) >= maxDepth || len(f.words) > maxDepth {
			f.in.Fail(from, "blocks are nested too deeply")
			break
		}
		f.blocks, f.headings = append(f.blocks, f.words), append(f.headings, f.start)
	case "}":
		if len(f.blocks) == 0 {
			f.in.Fail(from, "this } closes no block, so the start of the file may be missing")
			break
		}
		f.blocks, f.headings = f.blocks[:len(f.blocks)-1], f.headings[:len(f.blocks)-1]
	case ";":
		path := slices.Concat(edit, slices.Concat(f.blocks...), f.words)
		if !slices.Contains(path, "inactive:") {
			path = slices.DeleteFunc(path, func(w string) bool { return w == "protect:" || w == "replace:" })
			path = complete(path)
			f.command("set", path, f.start)
		} else if path = complete(slices.DeleteFunc(path, func(w string) bool { return w == "inactive:" })); isRead(path) {
			f.in.Warn(f.start, "this statement is inactive, so it has no effect")
			f.drop(path)
		}
		if isRead(path) {
			for _, heading := range f.headings {
				f.in.Under(heading, f.start)
			}
		}
	default:
		if len(f.words) == 0 {
			f.items++
			f.start, f.start.Item = from, f.items
		}
		f.words = append(f.words, word)
		return
	}
	f.words = nil
}

// isRead reports whether a statement is one that must be used or named.
func isRead(path []string) bool {
	return slices.Contains(path, "class-of-service") || slices.Contains(path, "ecmp-dlb")
}

// complete puts class-of-service or forwarding-options before a path that was shown without it.
func complete(path []string) []string {
	if len(path) > 0 && (slices.Contains(stanzas, path[0]) ||
		path[0] == "interfaces" && slices.ContainsFunc(path[:min(len(path), 5)], func(w string) bool { return slices.Contains(bindingWords, w) })) {
		return slices.Concat([]string{"class-of-service"}, path)
	}
	if above := []string{"forwarding-options", "enhanced-hash-key", "ecmp-dlb"}; len(path) > 0 && slices.Contains(above, path[0]) {
		return slices.Concat(above[:slices.Index(above, path[0])], path)
	}
	return path
}

func (f *flattener) command(verb string, path []string, from qos.Source) {
	if len(path) > 0 && !slices.Contains(wanted, path[0]) {
		return
	}
	if isRead(path) {
		f.in.Claim(from)
		if verb != "set" {
			f.in.Keep(from)
		}
	}
	switch verb {
	case "set":
		f.lines = append(f.lines, qos.Line{From: from, Words: path})
	case "delete":
		f.lines = slices.DeleteFunc(f.lines, func(l qos.Line) bool {
			if under(l.Words, path) {
				f.drop(l.Words)
			}
			return under(l.Words, path)
		})
	case "deactivate":
		f.inactive = append(f.inactive, path)
		if isRead(path) {
			f.in.Warn(from, "what this deactivates has no effect")
		}
	case "activate":
		f.inactive = slices.DeleteFunc(f.inactive, func(p []string) bool { return slices.Equal(p, path) })
	}
}

func (f *flattener) drop(path []string) {
	if isRead(path) {
		for _, word := range path {
			f.dropped[word] = true
		}
	}
}

func under(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// statements returns what is in force: the applied groups, and then the rest,
// which outranks them.
func (f *flattener) statements() []qos.Line {
	var applied []string
	var rest []qos.Line
	var groups qos.Table[[]qos.Line]
	for _, l := range f.lines {
		switch s := f.in.Statement(l); {
		case slices.ContainsFunc(f.inactive, func(p []string) bool { return under(l.Words, p) }):
			f.drop(l.Words)
		case s.Is("apply-groups ..."), s.Is("class-of-service apply-groups ..."), s.Is("class-of-service interfaces apply-groups ..."):
			applied = append(applied, s.Args...)
			f.in.Keep(l.From)
		case s.Is("groups _ system host-name _"): // each routing engine has its own
			f.in.Whole = true
		case s.Take("groups _"):
			*groups.At(s.Args[0]) = append(*groups.At(s.Args[0]), s.Line)
		default:
			rest = append(rest, l)
		}
	}
	var lines []qos.Line
	// The group that is named first wins.
	for _, name := range slices.Backward(applied) {
		lines = append(lines, *groups.Get(name)...)
		*groups.At(name) = nil
	}
	for _, name := range groups.Names {
		for _, l := range *groups.Get(name) {
			f.drop(l.Words)
		}
		if i := slices.IndexFunc(*groups.Get(name), func(l qos.Line) bool { return isRead(l.Words) }); i >= 0 {
			f.in.Warn((*groups.Get(name))[i].From, "group %.60s is not applied at the top or under class-of-service, so it is left out", name)
		}
	}
	return append(lines, rest...)
}
