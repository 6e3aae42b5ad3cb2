package sweep

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rocelab/lab/importer"
	"rocelab/lab/internal/files/textfile"
	"rocelab/lab/scenario"
)

// These stand for --incast and --with, since a fan-in or a file is no single key of a scenario.
const incastKey, withKey = "incast", "with"

// Axis is one key and the values that it takes.
type Axis struct {
	// Key is a dotted scenario key, "incast" for the number of senders, or "with" for files.
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// thousands finds 1,500KB and 1,000, which could be one value or two.
var thousands = regexp.MustCompile(`^[1-9]\d{0,2},(0\d\d|\d{3}(\.\d+)? ?[A-Za-zµ])`)

// ParseAxis reads KEY=A,B,C. Commas inside brackets, braces and quotes do not part values.
func ParseAxis(arg string) (Axis, error) {
	key, list, ok := strings.Cut(strings.Map(textfile.Plain, arg), "=")
	a := Axis{Key: strings.TrimSpace(key), Values: split(list)}
	if !ok || a.Key == "" {
		return a, fmt.Errorf("--vary %.100q: write KEY=A,B,C, as in switch.ecn.kmin=50KB,100KB", arg)
	}
	for i := range a.Values {
		if i+1 < len(a.Values) && !strings.Contains(a.Values[i], ",") && thousands.MatchString(a.Values[i]+","+a.Values[i+1]) {
			return a, fmt.Errorf("--vary %.100s: %.40q could be one value or two; write numbers without commas, and give each its unit", a.Key, a.Values[i]+","+a.Values[i+1])
		}
		a.Values[i] = strings.TrimSpace(a.Values[i])
	}
	return a, nil
}

func split(list string) (values []string) {
	depth, start, quote := 0, 0, rune(0)
	for i, r := range list {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0:
		case r == '"' || r == '\'':
			quote = r
		case r == '{' || r == '[':
			depth++
		case r == '}' || r == ']':
			depth--
		case r == ',' && depth == 0:
			values, start = append(values, list[start:i]), i+1
		}
	}
	return append(values, list[start:])
}

// layers has those of each value, and the warnings of reading any files. A value that no scenario could take is an error.
func (a Axis) layers() (layers [][]*scenario.Layer, warnings []string, err error) {
	switch first, _, _ := strings.Cut(strings.ToLower(a.Key), "."); {
	case first == "seed":
		return nil, nil, errors.New("--vary seed: every point runs on several seeds already; use --seeds N, and --seed for the first")
	case first == "expect":
		return nil, nil, errors.New("--vary expect: a sweep ignores expect")
	case len(a.Values) == 0:
		return nil, nil, fmt.Errorf("--vary %.100q has no values", a.Key)
	}
	for i, value := range a.Values {
		if slices.Contains(a.Values[:i], value) {
			return nil, nil, fmt.Errorf("--vary %.100q lists %.40q twice", a.Key, value)
		}
		more, said, err := a.read(value)
		if err != nil {
			return nil, nil, err
		}
		layers, warnings = append(layers, more), append(warnings, said...)
	}
	return layers, warnings, nil
}

func (a Axis) read(value string) (layers []*scenario.Layer, warnings []string, err error) {
	switch {
	case a.Key == incastKey:
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 {
			return nil, nil, fmt.Errorf("--vary incast: %.40q is not a number of senders, 1 or more", value)
		}
		return []*scenario.Layer{scenario.Incast(n)}, nil, nil
	case a.Key == withKey && value == "none":
		return nil, nil, nil
	case a.Key == withKey:
		return importer.Layers([]string{strings.Trim(value, `"'`)})
	}
	layer, err := scenario.Set(a.Key + "=" + value)
	if err != nil {
		return nil, nil, errors.New(a.reword(err.Error()))
	}
	return []*scenario.Layer{layer}, nil, nil
}

// reword makes a message name the flag that the user typed.
func (a Axis) reword(message string) string {
	return strings.ReplaceAll(message, "--set "+a.Key+"=", "--vary "+a.Key+"=")
}
