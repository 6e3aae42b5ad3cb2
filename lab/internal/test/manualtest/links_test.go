package manualtest

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"testing"
)

// target is the file that a relative link leads to, from the root, and its anchor.
func (p *page) target(link string) (file, anchor string, relative bool) {
	u, err := url.Parse(link)
	switch {
	case err != nil:
		return link, "", true
	case u.Path == "":
		return p.path, u.Fragment, !u.IsAbs()
	}
	return path.Join(path.Dir(p.path), u.Path), u.Fragment, !u.IsAbs()
}

func checkLinks(p *page, pages []*page) error {
	var errs []error
	for _, link := range p.links {
		file, anchor, relative := p.target(link.text)
		if !relative {
			continue
		}
		if _, err := os.Stat(path.Join(root, file)); err != nil {
			errs = append(errs, fmt.Errorf("%s: there is no file %s", link.place, file))
		} else if anchor != "" && !slices.ContainsFunc(pages, func(q *page) bool { return q.path == file && q.anchors[anchor] }) {
			errs = append(errs, fmt.Errorf("%s: %s has no heading #%s", link.place, file, anchor))
		}
	}
	return errors.Join(errs...)
}

func TestLinksResolve(t *testing.T) {
	pages := manual(t)
	for _, p := range pages {
		if err := checkLinks(p, pages); err != nil {
			t.Error(err)
		}
	}
	for source, want := range map[string]string{
		"[a](scenario.md#switchecn) [b](https://go.dev)": "",
		"| A |\n|---|\n| [a](runs.md) |":                 "sample.md:3: there is no file docs/runs.md",
		"![a](report.gif)":                               "no file docs/report.gif",
		"[a](scenario.md#switch.ecn)":                    "no heading #switch.ecn",
	} {
		wantError(t, source, checkLinks(mustParse(t, source), pages), want)
	}
}

func TestREADMELeadsToEveryPage(t *testing.T) {
	pages := manual(t)
	readme := pages[len(pages)-1]
	for _, p := range pages[:len(pages)-1] {
		if !slices.ContainsFunc(readme.links, func(link snippet) bool { return link.text == p.path }) {
			t.Errorf("%s has no link to %s", readme.path, p.path)
		}
	}
}
