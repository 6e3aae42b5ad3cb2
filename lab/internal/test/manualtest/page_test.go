package manualtest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

const root = "../../../.."

// A snippet is some text of a page.
type snippet struct {
	place string // as docs/run.md:12
	text  string
}

// A step is a fenced block, or a comment that acts by itself. doc.go explains the marks.
type step struct {
	snippet
	kind string // the block's language, or given, hosts, stop or await

	exit                                int
	realTime, staysRunning, figuresVary bool
	save, outputOf, notRun              string
}

type page struct {
	path      string // from the root of the repository
	steps     []step
	code      []snippet // inline
	flagCells []snippet // inline code in the first column of a table of flags
	links     []snippet
	anchors   map[string]bool
}

func manual(t *testing.T) (pages []*page) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	if len(paths) == 0 {
		t.Fatal("found no pages")
	}
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		p, err := parse(filepath.ToSlash(path)[len(root)+1:], source)
		if err != nil {
			t.Error(err)
			continue
		}
		pages = append(pages, p)
	}
	return pages
}

func parse(path string, source []byte) (*page, error) {
	p := &page{path: path, anchors: map[string]bool{}}
	var errs []error
	var marks *snippet // waiting for their block
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		at := func(text string) snippet {
			return snippet{fmt.Sprintf("%s:%d", path, 1+bytes.Count(source[:offset(node)], []byte("\n"))), text}
		}
		var err error
		switch node := node.(type) {
		case *ast.Heading:
			p.addAnchor(plain(node, source))
		case *ast.Link:
			p.links = append(p.links, at(string(node.Destination)))
		case *ast.Image:
			p.links = append(p.links, at(string(node.Destination)))
		case *ast.CodeSpan:
			p.code = append(p.code, at(plain(node, source)))
			if isFlagCell(node.Parent(), source) {
				p.flagCells = append(p.flagCells, at(plain(node, source)))
			}
		case *ast.CodeBlock:
			err = errors.New("an indented block: fence it, and name its language")
		case *ast.FencedCodeBlock:
			err = p.addBlock(at(string(node.Lines().Value(source))), string(node.Language(source)), marks)
			marks = nil
		case *ast.HTMLBlock:
			comment := string(node.Lines().Value(source))
			if node.HasClosure() {
				comment += string(node.ClosureLine.Value(source))
			}
			marks, err = p.addComment(at(comment))
			if _, ok := node.NextSibling().(*ast.FencedCodeBlock); marks != nil && !ok {
				marks, err = nil, errors.New("these marks are not just above a block")
			}
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", at("").place, err))
		}
		return ast.WalkContinue, nil
	})
	return p, errors.Join(errs...)
}

// offset is where the node's first text lies in the source.
func offset(node ast.Node) int {
	for ; node != nil; node = node.FirstChild() {
		if leaf, ok := node.(*ast.Text); ok {
			return leaf.Segment.Start
		}
		if node.Type() == ast.TypeBlock && node.Lines().Len() > 0 {
			return node.Lines().At(0).Start
		}
	}
	return 0
}

func plain(node ast.Node, source []byte) (text string) {
	if leaf, ok := node.(*ast.Text); ok {
		return strings.ReplaceAll(string(leaf.Value(source)), "\n", " ")
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		text += plain(child, source)
	}
	return text
}

func isFlagCell(cell ast.Node, source []byte) bool {
	if _, ok := cell.(*tables.TableCell); !ok || cell.PreviousSibling() != nil {
		return false
	}
	heading := plain(cell.Parent().Parent().FirstChild().FirstChild(), source)
	return strings.HasPrefix(heading, "Flag") || heading == "Option"
}

// addAnchor names a heading as GitHub does.
func (p *page) addAnchor(heading string) {
	base := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_':
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
	anchor := base
	for n := 1; p.anchors[anchor]; n++ {
		anchor = fmt.Sprintf("%s-%d", base, n)
	}
	p.anchors[anchor] = true
}

func (p *page) addBlock(block snippet, language string, marks *snippet) (err error) {
	s := step{snippet: block, kind: language}
	switch language {
	case "sh", "text", "yaml", "go", "diagram":
	default:
		return fmt.Errorf("a block of %q: make it sh, text, yaml, go or diagram", language)
	}
	if marks != nil {
		err = s.mark(marks.text)
	}
	p.steps = append(p.steps, s)
	return err
}

// addComment adds a comment that is a step, and returns one that marks the next block.
func (p *page) addComment(comment snippet) (marks *snippet, err error) {
	body := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(comment.text), "<!--"), "-->")
	label, rest, _ := strings.Cut(strings.TrimSpace(body), ":")
	comment.text = strings.TrimSpace(rest)
	first, others, _ := strings.Cut(comment.text, ";")
	verb, words, _ := strings.Cut(first, " ")
	switch {
	case label == "given":
		p.steps = append(p.steps, step{snippet: comment, kind: "given"})
	case label != "test":
	case verb == "stop" || verb == "await":
		s := step{snippet: snippet{comment.place, words}, kind: verb}
		err = s.mark(others)
		p.steps = append(p.steps, s)
	case strings.HasPrefix(comment.text, "hosts of "):
		p.steps = append(p.steps, step{snippet: snippet{comment.place, strings.TrimPrefix(comment.text, "hosts of ")}, kind: "hosts"})
	default:
		marks = &comment
	}
	return marks, err
}

func (s *step) mark(marks string) (err error) {
	if reason, ok := strings.CutPrefix(marks, "not run: "); ok {
		s.notRun = reason
		return nil
	}
	for mark := range strings.SplitSeq(marks, ";") {
		mark = strings.TrimSpace(mark)
		if status, ok := strings.CutPrefix(mark, "exit "); ok {
			if s.exit, err = strconv.Atoi(status); err != nil {
				return err
			}
		} else if name, ok := strings.CutPrefix(mark, "save "); ok {
			s.save = name
		} else if words, ok := strings.CutPrefix(mark, "output of "); ok {
			s.outputOf = words
		} else if flag := map[string]*bool{"real time": &s.realTime, "stays running": &s.staysRunning, "figures vary": &s.figuresVary}[mark]; flag != nil {
			*flag = true
		} else if mark != "" {
			return fmt.Errorf("no such mark as %q: see lab/internal/test/manualtest/doc.go", mark)
		}
	}
	return nil
}

func mustParse(t *testing.T, source string) *page {
	t.Helper()
	p, err := parse("docs/sample.md", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// wantError checks that err has this text, or is nil if the text is empty.
func wantError(t *testing.T, source string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s\ngave %v, want %q", source, err, want)
	}
}

func TestNoBlockEscapes(t *testing.T) {
	for source, want := range map[string]string{
		"~~~sh\ntrue\n~~~":                           "",
		"# A\n\n~~~\ntrue\n~~~":                      `sample.md:4: a block of ""`,
		"~~~bash\ntrue\n~~~":                         `a block of "bash"`,
		"Run:\n\n    true":                           "an indented block",
		"<!-- test: not run: -->\n~~~sh\ntrue\n~~~":  "no such mark",
		"<!-- test: exit 1 -->\nRun:\n~~~sh\nx\n~~~": "not just above a block",
	} {
		_, err := parse("docs/sample.md", []byte(source))
		wantError(t, source, err, want)
	}
}
