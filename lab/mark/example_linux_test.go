package mark_test

import (
	"testing"

	"rocelab/lab/internal/test/e2e"
)

func TestExample(t *testing.T) {
	e2e.RunExample(t, Example, `marking begins at 31\.?250?K?B\n0 of [1-9]\d* frames left p2 marked\n`)
}
