package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// leaf is a type of value that holds no keys.
type leaf struct {
	// what describes it, after "must be".
	what  string
	parse func(string) (value, error)
	// many lets it be written as a list, which parse gets joined by commas.
	many bool
	// choices lists the words that it may be, for editors.
	choices []string
}

type quantity interface {
	~int64
	fmt.Stringer
}

func amount[T quantity](what string, parse func(string) (T, error), least, most T) *leaf {
	return &leaf{what: what, parse: func(s string) (value, error) {
		n, err := parse(s)
		switch {
		case err != nil:
		case n < least && least == 1:
			err = errors.New("must be above zero")
		case n < least:
			err = fmt.Errorf("%v is below the least allowed, %v", n, least)
		case n > most:
			err = fmt.Errorf("%v is above the limit of %v", n, most)
		}
		return value{text: n.String(), n: int64(n)}, err
	}}
}

func sizeFrom(least, most units.Bytes) *leaf {
	return amount("a size such as 200KB", units.ParseBytes, least, most)
}

var (
	aTime         = amount("a time such as 55us", units.ParseTime, 0, longestTime)
	aSpan         = amount("a time such as 55us", units.ParseTime, 1, longestTime)
	aPeriod       = amount("a time such as 55us", units.ParseTime, units.Nanosecond, longestTime)
	aRate         = amount("a rate such as 100Gbps", units.ParseRate, slowestRate, fastestRate)
	aStep         = amount("a rate such as 40Mbps", units.ParseRate, 0, fastestRate)
	aSize         = sizeFrom(1, largestSize)
	aSizeOrZero   = sizeFrom(0, largestSize)
	aShare        = &leaf{what: "a share such as 1%", parse: parseShare}
	aPart         = aboveZero(aShare)
	aWeight       = &leaf{what: "a share such as 50%, or strict", parse: parseWeight}
	aThreshold    = &leaf{what: "a size, a drain time or a share of the buffer", parse: parseThreshold}
	aLength       = &leaf{what: "a length such as 100m", parse: parseLength}
	aSwitchWord   = &leaf{what: "true or false", parse: parseBool}
	aPriority     = whole(0, wire.Priorities-1)
	aDSCP         = whole(0, 63)
	aPSN          = whole(0, 1<<24-1)
	aSeed         = &leaf{what: "a whole number", parse: parseSeed}
	aText         = nameLike(checkText)
	aName         = nameLike(checkName)
	aPort         = nameLike(checkPort)
	someNames     = &leaf{what: "a name, a range such as h1..h4, or a list", parse: parseNames, many: true}
	somePriority  = &leaf{what: "a list of priorities", parse: parsePriorities, many: true}
	anMTU         = &leaf{what: "256, 512, 1024, 2048 or 4096", parse: parseMTU}
	aVersion      = &leaf{what: "1", parse: parseVersion}
	aPath         = &leaf{what: "a dotted key", parse: func(s string) (value, error) { return value{text: s, isName: true}, nil }}
	wholeForm     = regexp.MustCompile(`^([0-9]+|[1-9][0-9]{0,2}([,_][0-9]{3})+)(\.0)?$`)
	lengthForm    = regexp.MustCompile(`^([0-9]*\.?[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+) *([a-z]*)$`)
	withoutGroups = strings.NewReplacer(",", "", "_", "")
)

// parseWhole reads decimal or 0x hexadecimal. A leading zero does not make octal.
func parseWhole(s string) (uint64, error) {
	if hex, ok := strings.CutPrefix(strings.ToLower(s), "0x"); ok {
		return strconv.ParseUint(hex, 16, 64)
	}
	if !wholeForm.MatchString(s) {
		return 0, strconv.ErrSyntax
	}
	return strconv.ParseUint(withoutGroups.Replace(strings.TrimSuffix(s, ".0")), 10, 64)
}

func whole(least, most uint64) *leaf {
	what := fmt.Sprintf("a whole number from %d to %d", least, most)
	return &leaf{what: what, parse: func(s string) (value, error) {
		n, err := parseWhole(s)
		if err != nil || n < least || n > most {
			return value{}, fmt.Errorf("%.40q is not %s", s, what)
		}
		return value{text: strconv.FormatUint(n, 10), n: int64(n)}, nil
	}}
}

func parseSeed(s string) (value, error) {
	n, err := parseWhole(s)
	if err != nil {
		return value{}, fmt.Errorf("%.40q is not a whole number from 0 to 2^64-1", s)
	}
	return value{text: strconv.FormatUint(n, 10), n: int64(n)}, nil
}

func parseVersion(s string) (value, error) {
	if n, err := parseWhole(s); err != nil || n != 1 {
		return value{}, fmt.Errorf("%.40q is unknown: this rocelab reads version 1, so the file may need a newer one", s)
	}
	return value{text: "1", n: 1}, nil
}

func parseMTU(s string) (value, error) {
	n, err := units.ParseBytes(s)
	if err != nil || n < 256 || n > 4096 || n&(n-1) != 0 {
		return value{}, fmt.Errorf("%.40q is not a RoCE MTU: use 256, 512, 1024, 2048 or 4096 (Ethernet MTU 1500 carries 1024, and 9000 carries 4096)", s)
	}
	return value{text: strconv.Itoa(int(n)), n: int64(n)}, nil
}

func parseShare(s string) (value, error) {
	p, err := units.ParseProbability(s)
	return value{text: p.String(), f: float64(p)}, err
}

func parseWeight(s string) (value, error) {
	if strings.EqualFold(s, "strict") {
		return value{text: "strict"}, nil
	}
	v, err := parseShare(s)
	if err != nil && leadingDigits(s) == 0 {
		err = fmt.Errorf("%.40q is neither a share such as 50%% nor strict", s)
	}
	return v, err
}

func aboveZero(l *leaf) *leaf {
	return &leaf{what: l.what, parse: func(s string) (value, error) {
		v, err := l.parse(s)
		if err == nil && v.f == 0 {
			err = errors.New("must be above zero")
		}
		return v, err
	}}
}

// ratio is a plain factor, where a bare 1 is not ambiguous.
func ratio(most float64) *leaf {
	what := fmt.Sprintf("a number or fraction from 0 to %g", most)
	return &leaf{what: what, parse: func(s string) (value, error) {
		top, bottom, isFraction := strings.Cut(s, "/")
		f, ok := parseNumber(top)
		text := printNumber(f)
		if isFraction {
			d, isNumber := parseNumber(bottom)
			f, ok, text = f/d, ok && isNumber && d > 0, text+"/"+printNumber(d)
		}
		if !ok || f < 0 || f > most {
			return value{}, fmt.Errorf("%.40q is not %s", s, what)
		}
		return value{text: text, f: f}, nil
	}}
}

// parseNumber reads a finite number or a percentage.
func parseNumber(s string) (float64, bool) {
	s = strings.TrimSpace(s)
	if digits, ok := strings.CutSuffix(s, "%"); ok {
		s = strings.TrimSpace(digits) + "e-2"
	} else if n, err := parseWhole(s); err == nil {
		return float64(n), true
	}
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

func printNumber(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

func parseThreshold(s string) (value, error) {
	if strings.HasSuffix(s, "%") || strings.HasSuffix(strings.ToLower(s), "percent") {
		v, err := parseShare(s)
		v.depth.Share = v.share()
		return v, err
	}
	if err := unitInDoubt(s, "KB", 10_000); err != nil {
		return value{}, err
	}
	v, err := aSizeOrZero.parse(s)
	if err == nil {
		v.depth.Bytes = v.bytes()
		return v, nil
	}
	if _, notTime := units.ParseTime(s); notTime != nil {
		return v, fmt.Errorf("%w (a threshold may also be a drain time, as in 10us, or a share of the buffer, as in 20%%)", err)
	}
	v, err = amount("", units.ParseTime, 0, 1000*units.Second).parse(s)
	v.depth.Drain = v.time()
	return v, err
}

// unitInDoubt refuses a small size with no unit, since switches state the same setting in KB or MB.
func unitInDoubt(s, other string, below uint64) error {
	if n, err := parseWhole(s); err == nil && n > 0 && n < below {
		return fmt.Errorf("%s needs a unit: write %[1]sB for bytes or %[1]s%s", s, other)
	}
	return nil
}

// buffered is a size of buffer, which has a unit unless it can only be in bytes.
func buffered(other string, below uint64) *leaf {
	return &leaf{what: aSize.what, parse: func(s string) (value, error) {
		if err := unitInDoubt(s, other, below); err != nil {
			return value{}, err
		}
		return aSize.parse(s)
	}}
}

// parseLength gives the cable's delay, at 5 ns a metre.
func parseLength(s string) (value, error) {
	metresIn := map[string]float64{
		"cm": 0.01, "m": 1, "metre": 1, "metres": 1, "meter": 1, "meters": 1, "km": 1000, "ft": 0.3048, "feet": 0.3048,
	}
	m := lengthForm.FindStringSubmatch(strings.ToLower(s))
	if m != nil && m[2] == "" && s != "0" {
		return value{}, fmt.Errorf("%.40s needs a unit: write %.40[1]sm or %.40[1]skm", s)
	}
	if m == nil || metresIn[cmp.Or(m[2], "m")] == 0 {
		return value{}, fmt.Errorf("%.40q is not a length such as 100m or 2km", s)
	}
	n, _ := strconv.ParseFloat(withoutGroups.Replace(m[1]), 64)
	millimetres := math.Round(1000 * n * metresIn[m[2]])
	if millimetres > 1e11 {
		return value{}, fmt.Errorf("%.40s is above the limit of 100000km", s)
	}
	return value{text: printNumber(millimetres/1000) + "m", n: 5 * int64(millimetres)}, nil
}

func isOn(s string) bool {
	return slices.Contains([]string{"true", "on", "yes"}, strings.ToLower(s))
}

func isOff(s string) bool {
	return slices.Contains([]string{"false", "off", "no"}, strings.ToLower(s))
}

func parseBool(s string) (value, error) {
	if !isOn(s) && !isOff(s) {
		return value{}, fmt.Errorf("%.40q is neither true nor false", s)
	}
	return value{text: strconv.FormatBool(isOn(s))}, nil
}

func oneOf(choices ...string) *leaf {
	return &leaf{what: "one of " + strings.Join(choices, ", "), choices: choices, parse: func(s string) (value, error) {
		text := strings.ReplaceAll(strings.ToLower(s), "_", "-")
		if !slices.Contains(choices, text) {
			return value{}, fmt.Errorf("%.40q is unknown%s", s, suggest(s, choices))
		}
		n, _ := strconv.Atoi(text)
		return value{text: text, n: int64(n)}, nil
	}}
}

func someOf(choices ...string) *leaf {
	one := oneOf(choices...)
	return &leaf{what: "a list of " + strings.Join(choices, ", "), many: true, choices: choices, parse: func(s string) (value, error) {
		out := value{form: list}
		if s == "" || isOff(s) {
			return out, nil
		}
		for part := range strings.SplitSeq(s, ",") {
			v, err := one.parse(strings.TrimSpace(part))
			if err != nil {
				return out, err
			}
			if !slices.Contains(out.names, v.text) {
				out.names, out.items = append(out.names, v.text), append(out.items, &value{form: word, text: v.text})
			}
		}
		return out, nil
	}}
}

func nameLike(check func(string) error) *leaf {
	return &leaf{what: "a name", parse: func(s string) (value, error) { return value{text: s, isName: true}, check(s) }}
}

// checkPort vets NODE, NODE:PEER or NODE:PEER/2.
func checkPort(text string) error {
	node, peer, hasPeer := strings.Cut(text, ":")
	if err := checkName(node); err != nil || !hasPeer {
		return err
	}
	return checkPeer(peer)
}

func parseNames(s string) (value, error) {
	names, err := expand(s, checkName)
	return namesValue(names), err
}

func namesValue(names []string) value {
	return value{form: word, text: strings.Join(runs(names), ","), isName: true, names: names}
}

// expandNumbers reads numbers and ranges of them, and spells each as we print it.
func expandNumbers(s string, number *leaf) ([]string, error) {
	names, err := expand(s, func(name string) error {
		_, err := number.parse(name)
		return err
	})
	for i, name := range names {
		v, err := number.parse(name)
		if err != nil {
			return nil, err
		}
		names[i] = v.text
	}
	return names, err
}

func parsePriorities(s string) (value, error) {
	out := value{form: list}
	if s == "" || isOff(s) {
		return out, nil
	}
	names, err := expandNumbers(s, aPriority)
	for p := range wire.Priority(wire.Priorities) {
		if text := strconv.Itoa(int(p)); slices.Contains(names, text) {
			out.n |= int64(p.Set())
			out.items = append(out.items, &value{form: word, text: text})
		}
	}
	return out, err
}
