package scenario

import "reflect"

// bind gives each key of a section to the field that it names with into. A section
// inside it fills the struct that it names, or else the same one. What is absent or
// auto, and a section that is off, leaves its field zero or nil.
func bind[T any](section *key, v *value, to *T) { bindFields(section, v, reflect.ValueOf(to).Elem()) }

func bindFields(section *key, v *value, to reflect.Value) {
	for _, k := range section.fields {
		child, field := v.get(k.name), to
		if child == nil || k.canAuto && child.isAuto() || k.shape != isObject && k.target == "" {
			continue
		}
		if k.target != "" {
			field = to.FieldByName(k.target)
		}
		if field.Kind() == reflect.Pointer {
			if k.canOff && child.isOff() {
				continue
			}
			field.Set(reflect.New(field.Type().Elem()))
			field = field.Elem()
		}
		if k.shape == isObject {
			bindFields(k, child, field)
		} else {
			child.store(field)
		}
	}
}

// store sets a field to the part of a value that suits its type.
func (v *value) store(field reflect.Value) {
	switch {
	case field.CanInt():
		field.SetInt(v.n)
	case field.CanUint():
		field.SetUint(uint64(v.n))
	case field.CanFloat():
		field.SetFloat(v.f)
	case field.Kind() == reflect.Bool:
		field.SetBool(v.yes())
	case field.Kind() == reflect.String:
		field.SetString(v.text)
	case field.Kind() == reflect.Slice:
		field.Set(reflect.ValueOf(v.names))
	default:
		field.Set(reflect.ValueOf(v.depth))
	}
}
