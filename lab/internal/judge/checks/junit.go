package checks

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
}

// WriteJUnit writes the checks as JUnit XML. An inconclusive check is an error
// there, so that no dashboard shows it as green. The class of a case is its id up to the dot, unless one is given.
func WriteJUnit(w io.Writer, verb, class string, all []Check) error {
	suite := junitSuite{Name: "rocelab " + verb, Tests: len(all), Failures: Count(all, Fail), Errors: Count(all, Inconclusive), Skipped: Count(all, Skip)}
	for _, c := range all {
		group, _, _ := strings.Cut(c.ID, ".")
		text := "wanted " + c.Wanted + ", got " + c.Got
		if c.Tolerance != "" {
			text += ", tolerance " + c.Tolerance
		}
		if c.Note != "" {
			text += ": " + c.Note
		}
		out := junitCase{Class: cmp.Or(class, group), Name: c.ID, Output: text}
		switch c.Status {
		case Fail:
			out.Failure = &junitMessage{text}
		case Inconclusive:
			out.Error = &junitMessage{"inconclusive: " + text}
		case Skip:
			out.Skipped = &junitMessage{text}
		}
		suite.Cases = append(suite.Cases, out)
	}
	body, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(body)+"\n")
	}
	return err
}
