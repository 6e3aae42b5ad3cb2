package result

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/link"
)

// Lookup follows a dotted path of JSON keys. Entries of a list go by name, so
// it gives a value for each entry of that name, and for all of them after "*".
func (r *Result) Lookup(key string) ([]Value, error) { return walk(reflect.ValueOf(r), key) }

func walk(v reflect.Value, path string) ([]Value, error) {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		if path != "" {
			return nil, fmt.Errorf("no data: what would hold %q is null", path)
		}
		return []Value{{}}, nil
	}
	v = reflect.Indirect(v)
	if path == "" {
		value, err := leaf(v)
		return []Value{value}, err
	}
	key, rest, _ := strings.Cut(path, ".")
	switch v.Kind() {
	case reflect.Slice:
		return walkList(v, path)
	case reflect.Map:
		if n := v.MapIndex(reflect.ValueOf(key)); n.IsValid() {
			return walk(n, rest)
		}
		for why := range link.Reasons {
			if why.String() == key {
				return walk(reflect.ValueOf(0), rest)
			}
		}
	case reflect.Struct:
		if field, ok := fieldByKey(v, key); ok {
			return walk(field, rest)
		}
		if port, ok := v.Interface().(interface{ ethtool() map[string]uint64 }); ok {
			if n, ok := port.ethtool()[key]; ok {
				return walk(reflect.ValueOf(n), rest)
			}
		}
	}
	return nil, fmt.Errorf("no data: the result has no key %q there", key)
}

// walkList matches whole names, which may hold dots themselves.
func walkList(list reflect.Value, path string) (values []Value, err error) {
	for _, entry := range list.Seq2() {
		for _, name := range []string{nameOf(entry), "*"} {
			rest, ok := strings.CutPrefix(path+".", name+".")
			if !ok {
				continue
			}
			found, failure := walk(entry, strings.TrimSuffix(rest, "."))
			if failure != nil && name == "*" {
				return nil, failure
			} else if failure != nil {
				err = failure
				continue
			}
			values = append(values, found...)
		}
	}
	if len(values) > 0 {
		return values, nil
	}
	if err == nil {
		name, _, _ := strings.Cut(path, ".")
		err = fmt.Errorf("no data: the list has no entry named %q", name)
	}
	return nil, err
}

func nameOf(entry reflect.Value) string {
	if entry.Kind() == reflect.String {
		return entry.String()
	}
	for _, key := range []string{"name", "code", "priority"} {
		if field, ok := fieldByKey(entry, key); ok && field.CanInt() {
			return strconv.FormatInt(field.Int(), 10)
		} else if ok {
			return field.String()
		}
	}
	return ""
}

func fieldByKey(v reflect.Value, key string) (reflect.Value, bool) {
	if v.Kind() != reflect.Struct {
		return reflect.Value{}, false
	}
	for i := range v.NumField() {
		field := v.Type().Field(i)
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == key && key != "-" && key != "" {
			return v.Field(i), true
		}
		if field.Anonymous {
			if inner, ok := fieldByKey(reflect.Indirect(v.Field(i)), key); ok {
				return inner, true
			}
		}
	}
	return reflect.Value{}, false
}

func leaf(v reflect.Value) (Value, error) {
	switch {
	case v.CanInt():
		return Value{Number: new(float64(v.Int()))}, nil
	case v.CanUint():
		return Value{Number: new(float64(v.Uint()))}, nil
	case v.CanFloat():
		return Value{Number: new(v.Float())}, nil
	case v.Kind() == reflect.String:
		return Value{Text: new(v.String())}, nil
	case v.Kind() == reflect.Bool:
		return Value{Bool: new(v.Bool())}, nil
	case v.Kind() == reflect.Slice:
		names := []string{}
		for _, entry := range v.Seq2() {
			names = append(names, nameOf(entry))
		}
		return Value{List: names}, nil
	case v.Kind() == reflect.Map:
		names := []string{}
		for key := range v.Seq2() {
			names = append(names, key.String())
		}
		slices.Sort(names)
		return Value{List: names}, nil
	}
	return Value{}, fmt.Errorf("no data: the key names a group of figures; add the one that you mean")
}
