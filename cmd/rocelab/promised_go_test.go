package main

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"

	"rocelab/dataplane/link"
	"rocelab/lab/niccheck"
	"rocelab/lab/scenario"
)

// loadModule reads the code as it is on Linux, where every package exists.
var loadModule = sync.OnceValues(func() ([]*packages.Package, error) {
	return packages.Load(&packages.Config{Mode: packages.LoadSyntax, Env: append(os.Environ(), "GOOS=linux")}, "rocelab/...")
})

func module(t *testing.T) []*packages.Package {
	t.Helper()
	all, err := loadModule()
	if err != nil || packages.PrintErrors(all) > 0 {
		t.Fatal("the module does not load:", err)
	}
	return all
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

func TestPromisedGoAPI(t *testing.T) {
	var lines []string
	for _, pkg := range module(t) {
		if isInternal(pkg.PkgPath) || pkg.Name == "main" {
			continue
		}
		a := api{t: t, pkg: pkg.Types}
		for _, name := range pkg.Types.Scope().Names() {
			if object := pkg.Types.Scope().Lookup(name); object.Exported() {
				a.declare(object)
			}
		}
		lines = append(lines, a.lines...)
		if examples, _ := filepath.Glob(filepath.Join(pkg.Dir, "example*_test.go")); examples == nil {
			t.Errorf("%s has no example", pkg.PkgPath)
		}
	}
	keep(t, "go-api", lines)
}

// api describes a package a line to a name, so that an addition changes no line that is there.
type api struct {
	t     *testing.T
	pkg   *types.Package
	lines []string
}

func (a *api) add(format string, args ...any) {
	a.lines = append(a.lines, a.pkg.Path()+": "+fmt.Sprintf(format, args...))
}

func (a *api) declare(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		a.add("const %s %s = %s", o.Name(), a.spell(o.Type()), o.Val().ExactString())
	case *types.Var:
		a.add("var %s %s", o.Name(), a.spell(o.Type()))
	case *types.Func:
		a.add("func %s%s", o.Name(), strings.TrimPrefix(a.spell(o.Type()), "func"))
	case *types.TypeName:
		if s, ok := o.Type().Underlying().(*types.Struct); ok {
			a.add("type %s struct", o.Name())
			a.fields(o.Name(), s)
		} else {
			// An interface is one line, since a new method would break those who implement it.
			a.add("type %s %s", o.Name(), a.spell(o.Type().Underlying()))
		}
		if !types.IsInterface(o.Type()) {
			a.methods(o)
		}
	}
}

func (a *api) fields(owner string, s *types.Struct) {
	for f := range s.Fields() {
		inner := f.Type()
		if p, ok := inner.(*types.Pointer); ok {
			inner = p.Elem()
		}
		switch hidden, _ := inner.Underlying().(*types.Struct); {
		case f.Exported() && f.Embedded():
			a.add("type %s embeds %s", owner, a.spell(f.Type()))
		case f.Exported():
			a.add("type %s field %s %s", owner, f.Name(), a.spell(f.Type()))
		case f.Embedded() && hidden != nil:
			a.fields(owner, hidden)
		}
	}
}

// methods includes those of unexported embedded types. An exported one has lines of its own.
func (a *api) methods(owner *types.TypeName) {
	onValue := types.NewMethodSet(owner.Type())
	for m := range types.NewMethodSet(types.NewPointer(owner.Type())).Methods() {
		if s, ok := owner.Type().Underlying().(*types.Struct); !m.Obj().Exported() || ok && len(m.Index()) > 1 && s.Field(m.Index()[0]).Exported() {
			continue
		}
		receiver := owner.Name()
		if onValue.Lookup(nil, m.Obj().Name()) == nil {
			receiver = "*" + receiver
		}
		a.add("type %s method (%s) %s%s", owner.Name(), receiver, m.Obj().Name(), strings.TrimPrefix(a.spell(m.Type()), "func"))
	}
}

func (a *api) spell(t types.Type) string {
	return types.TypeString(a.nameless(t), func(p *types.Package) string {
		if isInternal(p.Path()) {
			a.t.Errorf("the API of %s shows %v, which users cannot import", a.pkg.Path(), t)
		} else if p == a.pkg {
			return ""
		}
		return p.Name()
	})
}

// nameless drops the names of parameters, which callers do not depend on.
func (a *api) nameless(t types.Type) types.Type {
	tuple := func(of *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range of.Variables() {
			vars = append(vars, types.NewParam(0, nil, "", a.nameless(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	switch t := t.(type) {
	case *types.Signature:
		return types.NewSignatureType(nil, nil, nil, tuple(t.Params()), tuple(t.Results()), t.Variadic())
	case *types.Interface:
		var methods []*types.Func
		for m := range t.Methods() {
			methods = append(methods, types.NewFunc(0, m.Pkg(), m.Name(), a.nameless(m.Type()).(*types.Signature)))
		}
		return types.NewInterfaceType(methods, nil)
	}
	return t
}

// TestPromisedWords covers the values that scripts match or pass. Those that are Go constants are in the Go API.
func TestPromisedWords(t *testing.T) {
	var lines []string
	add := func(kind string, words ...string) {
		for _, word := range words {
			lines = append(lines, kind+" "+word)
		}
	}
	for _, e := range scenario.Builtins() {
		add("built-in scenario", e.Name)
	}
	for why := range link.Reasons {
		add("drop reason", why.String())
		// lacks holds only for a code that exists.
		code := "drop-" + strings.ReplaceAll(why.String(), "_", "-")
		if _, s := execute(t, "run --backend sim --set duration=1us --set warmup=0 --set expect.findings.lacks="+code); s == statusOK {
			add("run finding", code)
		}
	}
	add("check-nic check", niccheck.IDs()...)
	kinds := map[string]string{
		"rules": "lint finding", "diagnose": "run finding", "inspect": "inspect finding", "doctor": "doctor check", "netdev": "doctor check",
	}
	for _, pkg := range module(t) {
		if kind := kinds[pkg.Name]; kind != "" {
			add(kind, codesIn(pkg)...)
		}
		for _, l := range literals {
			if slices.Contains(strings.Fields(l.packages), pkg.Name) {
				add(l.kind, stringsIn(pkg, regexp.MustCompile("^("+l.form+")$"))...)
			}
		}
	}
	keep(t, "words", lines)
}

// literals are the words that no table lists, known by their form.
var literals = []struct{ kind, packages, form string }{
	{"clock", "lab", `virtual|lockstep|realtime`},
	{"file", "saved sweep outfile", `[a-z]+\.(json|jsonl|csv|yaml|xml|html)`},
	{"variable of up", "up", `ROCELAB_[A-Z]*=?|[A-Z0-9]+=`},
	{"reason of a live port", "netdev live", `(rx|tx)_[a-z_]+`},
	{"reason of a live port", "live mark", `runt|truncated|bth|[a-z]+(_[a-z]+)+`},
}

func stringsIn(pkg *packages.Package, form *regexp.Regexp) (found []string) {
	for _, is := range pkg.TypesInfo.Types {
		if v := is.Value; v != nil && v.Kind() == constant.String && form.MatchString(constant.StringVal(v)) {
			found = append(found, constant.StringVal(v))
		}
	}
	return found
}

// codesIn finds the constant strings that are given to a parameter, a field or a variable named code or id.
func codesIn(pkg *packages.Package) (codes []string) {
	see := func(name string, value ast.Expr) {
		v := pkg.TypesInfo.Types[value].Value
		if slices.Contains([]string{"code", "id"}, strings.ToLower(name)) && v != nil && v.Kind() == constant.String && constant.StringVal(v) != "" {
			codes = append(codes, constant.StringVal(v))
		}
	}
	for _, file := range pkg.Syntax {
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.KeyValueExpr:
				see(types.ExprString(n.Key), n.Value)
			case *ast.AssignStmt:
				for i, value := range n.Rhs {
					see(types.ExprString(n.Lhs[i]), value)
				}
			case *ast.CallExpr:
				if f, ok := pkg.TypesInfo.TypeOf(n.Fun).(*types.Signature); ok {
					for i, value := range n.Args[:min(len(n.Args), f.Params().Len())] {
						see(f.Params().At(i).Name(), value)
					}
				}
			}
		}
	}
	return codes
}
