package niccheck

import (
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
// there, so that no dashboard shows it as green.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: "rocelab check-nic", Tests: len(r.Checks), Failures: r.count(Fail), Errors: r.count(Inconclusive), Skipped: r.count(Skip)}
	for _, c := range r.Checks {
		group, _, _ := strings.Cut(c.ID, ".")
		if r.scripted {
			group = "script"
		}
		text := "wanted " + c.Wanted + ", got " + c.Got
		if c.Tolerance != "" {
			text += ", tolerance " + c.Tolerance
		}
		if c.Note != "" {
			text += ": " + c.Note
		}
		out := junitCase{Class: group, Name: c.ID, Output: text}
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
