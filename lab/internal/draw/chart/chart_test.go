package chart

import (
	"encoding/xml"
	"io"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestFormat(t *testing.T) {
	for want, got := range map[string]string{
		"1 MB": Bytes.Format(999_700), "41.8 KB": Bytes.Format(41_849), "55 µs": Seconds.Format(55e-6), "-20 µs": Seconds.Format(-20e-6),
		"9.42 Gb/s": BitRate.Format(9.42e9), "0.189%": Share.Format(0.00189), "300 k/s": PerSecond.Format(3e5), "0.5": Plain.Format(0.5),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAxesHoldTheirData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(1e-9, 1e15), 1, 5).Draw(t, "values")
		s := Axis{Log: rapid.Bool().Draw(t, "log")}.fit(values, 0, 200, 22)
		for _, v := range append(values, s.ticks...) {
			if v < s.Min*(1-1e-6) || v > s.Max*(1+1e-6) || !finite(s.at(v)) {
				t.Fatalf("%v is outside %v to %v", v, s.Min, s.Max)
			}
		}
		if len(s.ticks) < 2 || len(s.ticks) > 12 {
			t.Fatalf("ticks: %v", s.ticks)
		}
	})
}

func TestTextStaysTextAndGapsStayGaps(t *testing.T) {
	const hostile = `"><x y='&`
	drawn := string(Chart{
		Title: hostile, Note: hostile, X: Axis{Label: hostile, Names: []string{hostile, "b", "c", "d", "e"}}, Y: Axis{Max: 4},
		Series: []Series{{Name: hostile, X: []float64{0, 1, 2, 3, 4}, Y: []float64{1, 2, math.NaN(), 2, 1}, Color: Pink}},
		Levels: []Rule{{At: 1, Label: hostile}}, Marks: []Rule{{At: 1, Label: hostile}},
	}.HTML())
	for d := xml.NewDecoder(strings.NewReader(drawn)); ; {
		token, err := d.Token()
		if err == io.EOF {
			break
		}
		start, _ := token.(xml.StartElement)
		if err != nil || start.Name.Local == "x" {
			t.Fatalf("%v in %s", err, drawn)
		}
		if len(start.Attr) == 2 && start.Attr[0].Value == "line pink" && strings.Count(start.Attr[1].Value, "M") != 2 {
			t.Errorf("the line is %s", start.Attr[1].Value)
		}
	}
	if !strings.Contains(drawn, `"line pink"`) {
		t.Error("no line was drawn")
	}
}
