package page

import (
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/judge/checks"
)

// StatusColor is the colour of a check's status. A skip has none.
func StatusColor(s checks.Status) chart.Color {
	return map[checks.Status]chart.Color{checks.Pass: chart.Green, checks.Fail: chart.Red, checks.Inconclusive: chart.Orange}[s]
}

// Checks is the table of a NIC's or a switch's checks.
func Checks(all []checks.Check) Block {
	t := Table{Head: []string{"Check", "Status", "Wanted", "Got", "Tolerance", "Why"}, Align: "llllll"}
	for _, c := range all {
		t.Rows = append(t.Rows, []Cell{
			{Text: c.ID}, {Text: string(c.Status), Color: StatusColor(c.Status)}, {Text: c.Wanted}, {Text: c.Got}, {Text: c.Tolerance}, {Text: c.Note},
		})
	}
	return t.HTML()
}

// Fingerprint sets what was measured, as rows of a name and a figure, beside the partial scenario that follows from it.
func Fingerprint(device string, measured [][]string, yaml string) Section {
	t := Table{Head: []string{"Quantity", "Measured"}, Align: "ll"}
	for _, row := range measured {
		t.Rows = append(t.Rows, Cells(row...))
	}
	return Section{Title: "Fingerprint", Intro: "Give fingerprint.yaml to 'rocelab run --with' to emulate this " + device + ".", Blocks: []Block{Columns(t.HTML(), Code(yaml))}}
}
