package qos

// Table holds things by name, in the order in which they first appeared.
type Table[T any] struct {
	Names []string
	items map[string]*T
}

// At returns the thing of that name, made if need be.
func (t *Table[T]) At(name string) *T {
	if t.items == nil {
		t.items = map[string]*T{}
	}
	if t.items[name] == nil {
		t.items[name] = new(T)
		t.Names = append(t.Names, name)
	}
	return t.items[name]
}

// Has reports whether there is a thing of that name.
func (t *Table[T]) Has(name string) bool { return t.items[name] != nil }

// Get returns the thing of that name, or a zero one.
func (t *Table[T]) Get(name string) *T {
	if t.Has(name) {
		return t.items[name]
	}
	return new(T)
}
