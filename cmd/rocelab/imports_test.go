package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func under(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

func isModel(pkg string) bool {
	return under(pkg, "nic") || slices.Contains([]string{"dataplane", "dataplane/link", "lab/internal/engine/fabric", "lab/internal/engine/action"}, pkg)
}

// groupsBelow lists, for each group of lab/internal, the other groups that it may import.
var groupsBelow = map[string][]string{
	"files":  nil,
	"engine": {"files"},
	"judge":  {"files", "engine"},
	"draw":   {"files", "engine", "judge"},
	"host":   {"files", "engine", "judge"},
	"test":   {"files", "engine", "judge", "draw", "host"},
}

// groupOf names the group of lab/internal that holds a package, or nothing.
func groupOf(pkg string) string {
	rest, inside := strings.CutPrefix(pkg, "lab/internal/")
	if !inside {
		return ""
	}
	group, _, _ := strings.Cut(rest, "/")
	return group
}

// forbidden says why a package may not have an import, or nothing if it may.
func forbidden(pkg, imported string) string {
	ours, isOurs := strings.CutPrefix(imported, "rocelab/")
	from, to := groupOf(pkg), groupOf(ours)
	below, known := groupsBelow[from]
	switch {
	case from != "" && !known:
		return "its package is in none of the groups of lab/internal"
	case imported == "unsafe" && pkg != "dataplane/xsk":
		return "unsafe is for dataplane/xsk alone"
	case isModel(pkg) && (under(imported, "time", "sync", "os", "syscall", "golang.org/x/sys", "crypto/rand") || under(ours, "bpf", "dataplane/xsk")):
		return "the model has no wall clock, lock or system call"
	case !isOurs:
	case under(ours, "cmd") && !under(pkg, "cmd"), under(ours, "lab") && !under(pkg, "cmd", "lab"):
		return "imports point from cmd to lab to the rest"
	case to == "test" && from != "test":
		return "test support is for tests alone"
	case from != "" && to != "" && from != to && !slices.Contains(below, to):
		return "the group " + from + " may import only " + strings.Join(append([]string{"itself"}, below...), ", ")
	case under(pkg, "dataplane") && under(ours, "nic"), under(pkg, "nic") && ours == "dataplane":
		return "the switch and the NIC do not import each other"
	}
	return ""
}

func TestImportsPointOneWay(t *testing.T) {
	const root = "../.."
	models := 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root && strings.HasPrefix(entry.Name(), ".") && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		pkg := filepath.ToSlash(filepath.Dir(path))[len(root)+1:]
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if why := forbidden(pkg, imported); why != "" {
				t.Errorf("%s imports %s, but %s", path, imported, why)
			}
		}
		if isModel(pkg) {
			models++
			for node := range ast.Preorder(file) {
				if _, ok := node.(*ast.GoStmt); ok {
					t.Errorf("%s starts a goroutine, but the model has none", path)
				}
			}
		}
		return nil
	})
	if err != nil || models == 0 {
		t.Errorf("read %d files of the model: %v", models, err)
	}
}

func TestArchitectureShowsEveryGroup(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/architecture.md"))(t))
	for group, below := range groupsBelow {
		start := "\n| `" + group + "` | |"
		if below != nil {
			start = "\n| `" + group + "` | `" + strings.Join(below, "`, `") + "` |"
		}
		_, rest, found := strings.Cut(page, start)
		if !found {
			t.Errorf("docs/architecture.md has no row that starts with %s", start)
			continue
		}
		row, _, _ := strings.Cut(rest, "\n")
		for _, pkg := range must(os.ReadDir("../../lab/internal/" + group))(t) {
			if pkg.IsDir() && !strings.Contains(row, "`"+pkg.Name()+"`") {
				t.Errorf("docs/architecture.md does not show %s/%s", group, pkg.Name())
			}
		}
	}
}
