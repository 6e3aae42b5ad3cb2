package text

import (
	"fmt"
	"strconv"
	"strings"

	"rocelab/lab/result"
	"rocelab/lab/watch"
)

// Answer says in a line what a command of ctl did.
func Answer(c watch.Command, answer *watch.Answer) string {
	a := &answer.Action
	when := "from " + a.At.Instant()
	if c.End != 0 && a.Until != nil {
		when = "ended at " + a.Until.Instant()
	} else if a.Until != nil {
		when += " until " + a.Until.Instant()
	}
	return Safe(fmt.Sprintf("action %d, %s: %s", a.ID, when, deed(a)))
}

func deed(a *result.Action) string {
	what := strings.TrimSpace(a.Kind + " " + a.Detail)
	if a.Caught != nil {
		what += "; packets caught: " + Count(*a.Caught)
	}
	return what
}

// Status is a snapshot with what has been done so far.
func Status(s *watch.Snapshot) string {
	if len(s.Actions) == 0 {
		return liveTable(s)
	}
	return liveTable(s) + "\n" + actions(s.Actions)
}

// actions lists the latest, and counts the rest.
func actions(list []result.Action) string {
	if len(list) == 0 {
		return ""
	}
	rows, earlier := [][]string{{"action", "from", "until", "by", ""}}, max(len(list)-mostRows, 0)
	for _, a := range list[earlier:] {
		rows = append(rows, []string{strconv.Itoa(a.ID), a.At.Instant(), or(a.Until, result.Nanos.Instant), string(a.By), deed(&a)})
	}
	if earlier > 0 {
		return Table("  ", "rrrll", rows) + "  and " + Count(earlier) + " earlier actions; --json lists all\n"
	}
	return Table("  ", "rrrll", rows)
}
