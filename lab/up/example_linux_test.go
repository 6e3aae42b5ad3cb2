package up_test

import (
	"testing"

	"rocelab/lab/internal/test/e2e"
)

func TestExample(t *testing.T) {
	e2e.RunExample(t, Example, `10\.0\.0\.2 answered: true\nuncongested with 0 drops\n`)
}
