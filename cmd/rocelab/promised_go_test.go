package main

import (
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"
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
	case *types.Named:
		// A type that the package offers under an alias is known to its users by that.
		if alias := a.pkg.Scope().Lookup(t.Obj().Name()); alias != nil && types.Identical(alias.Type(), t) {
			return alias.Type()
		}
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
