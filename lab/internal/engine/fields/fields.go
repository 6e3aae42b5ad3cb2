// Package fields carries settings into the model, and counters out of it, by
// the names of their fields, so that no list of them is kept in between.
package fields

import (
	"fmt"
	"reflect"
	"slices"
)

// Copier returns a function that makes a To whose fields are those of the same
// name in a From. It leaves the fields named in byHand to the caller.
//
// It panics if another field has no namesake of its type. Call it for a
// package's variable, so that a misspelt field stops every test rather than stays zero.
func Copier[To, From any](byHand ...string) func(*From) To {
	to, from := reflect.TypeFor[To](), reflect.TypeFor[From]()
	var pairs [][2][]int
	for field := range to.Fields() {
		if !field.IsExported() || slices.Contains(byHand, field.Name) {
			continue
		}
		source, ok := from.FieldByName(field.Name)
		if !ok || !fits(source.Type, field.Type) {
			panic(fmt.Sprintf("%v has no field %s %v for %v: add it, or name it as set by hand", from, field.Name, field.Type, to))
		}
		pairs = append(pairs, [2][]int{field.Index, source.Index})
	}
	return func(source *From) (made To) {
		out, in := reflect.ValueOf(&made).Elem(), reflect.ValueOf(source).Elem()
		for _, pair := range pairs {
			field := out.FieldByIndex(pair[0])
			field.Set(in.FieldByIndex(pair[1]).Convert(field.Type()))
		}
		return made
	}
}

// fits lets a scenario's word become the model's own kind of string. No number changes its unit.
func fits(from, to reflect.Type) bool {
	return from == to || from == reflect.TypeFor[string]() && to.Kind() == reflect.String
}
