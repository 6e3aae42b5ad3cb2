package fields

import (
	"fmt"
	"strings"
	"testing"

	"rocelab/dataplane/units"
)

type source struct {
	Unused int
	Word   string
	Delay  units.Time
	Own    int
}

func TestCopierGoesByName(t *testing.T) {
	type mode string
	type made struct {
		Delay units.Time
		Own   int
		Word  mode
	}
	if got := Copier[made, source]("Own")(&source{1, "spray", 2, 3}); got != (made{Delay: 2, Word: "spray"}) {
		t.Errorf("got %+v", got)
	}
}

func TestCopierRefusesAFieldThatWouldBeWrong(t *testing.T) {
	for want, build := range map[string]func(){
		"no field Dealy units.Time":  func() { Copier[struct{ Dealy units.Time }, source]() },
		"no field Delay units.Bytes": func() { Copier[struct{ Delay units.Bytes }, source]() },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			}()
			build()
		}()
	}
}
