package main

import (
	"cmp"
	"context"
	"encoding"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"rocelab/cmd/rocelab/internal/nccltests"
	"rocelab/lab/compare"
	"rocelab/lab/doctor"
	"rocelab/lab/inspect"
	"rocelab/lab/lint"
	"rocelab/lab/niccheck"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/sweep"
	"rocelab/lab/switchcheck"
	"rocelab/lab/tune"
	"rocelab/lab/watch"
)

// documents are what --json prints. up and report print those of run and sweep, import a scenario, and ctl status that of switch.
var documents = map[string]reflect.Type{
	"run":               reflect.TypeFor[result.Result](),
	"scenarios":         reflect.TypeFor[scenarioList](),
	"scenarios-presets": reflect.TypeFor[presetList](),
	"collective":        reflect.TypeFor[nccltests.Table](),
	"lint":              reflect.TypeFor[lint.Report](),
	"sweep":             reflect.TypeFor[sweep.Result](),
	"tune":              reflect.TypeFor[tune.Result](),
	"compare":           reflect.TypeFor[compare.Result](),
	"uplinks":           reflect.TypeFor[compare.Sizing](),
	"inspect-capture":   reflect.TypeFor[inspect.Capture](),
	"inspect-counters":  reflect.TypeFor[inspect.Counters](),
	"check-nic":         reflect.TypeFor[niccheck.Report](),
	"check-switch":      reflect.TypeFor[switchcheck.Report](),
	"switch,mark,nic":   reflect.TypeFor[watch.Snapshot](),
	"switch,mark --out": reflect.TypeFor[watch.Record](),
	"ctl":               reflect.TypeFor[watch.Answer](),
	"up-detach":         reflect.TypeFor[detachedLab](),
	"down":              reflect.TypeFor[removedLabs](),
	"doctor":            reflect.TypeFor[doctor.Report](),
	"version":           reflect.TypeFor[build](),
}

func TestPromisedJSONKeys(t *testing.T) {
	var lines []string
	for name, document := range documents {
		lines = append(lines, keysOf(name+": ", document, "")...)
	}
	keep(t, "json", lines)
}

// keysOf gives a line for each key under path: its kind, and whether it may be null or absent.
func keysOf(path string, t reflect.Type, notes string) []string {
	if t.Kind() == reflect.Pointer {
		return keysOf(path, t.Elem(), cmp.Or(notes, " or null"))
	}
	is := func(kind string) []string { return []string{path + " " + kind + notes} }
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[scenario.Scenario]():
		return is("scenario")
	case t == reflect.TypeFor[result.Value]():
		return is("any")
	case kind == reflect.String || t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return is("string")
	case kind == reflect.Bool:
		return is("boolean")
	case kind == reflect.Float32 || kind == reflect.Float64:
		return is("number")
	case kind == reflect.Slice || kind == reflect.Array:
		return append(is("list"), keysOf(path+"[]", t.Elem(), "")...)
	case kind == reflect.Map:
		return append(is("object"), keysOf(path+".*", t.Elem(), "")...)
	case kind != reflect.Struct:
		return is("integer")
	case strings.HasSuffix(path, " "):
		return fieldsOf(path, t, "")
	}
	return append(is("object"), fieldsOf(path+".", t, "")...)
}

func fieldsOf(prefix string, t reflect.Type, notes string) (lines []string) {
	const optional = " or absent"
	for f := range t.Fields() {
		switch name, options, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Pointer:
			lines = append(lines, fieldsOf(prefix, f.Type.Elem(), optional)...)
		case f.Anonymous && name == "":
			lines = append(lines, fieldsOf(prefix, f.Type, notes)...)
		case !f.IsExported() || name == "-":
		case strings.Contains(options, "string"):
			lines = append(lines, prefix+name+" quoted")
		case strings.Contains(options, "omit"):
			lines = append(lines, keysOf(prefix+name, f.Type, optional)...)
		case f.Type.Kind() == reflect.Pointer:
			lines = append(lines, keysOf(prefix+name, f.Type, " or null"+notes)...)
		default:
			lines = append(lines, keysOf(prefix+name, f.Type, notes)...)
		}
	}
	return lines
}

// TestVerbsPrintThePromisedKeys ties the record to what comes out, for the verbs that need no interface.
func TestVerbsPrintThePromisedKeys(t *testing.T) {
	_, lines := promised(t, "json")
	const short = "--set duration=200us --set warmup=null"
	capture := t.TempDir() + "/frames.pcapng"
	for _, c := range [][2]string{
		{"run", "run --backend sim --pcap " + capture + " " + short}, {"inspect-capture", "inspect " + capture},
		{"scenarios", "scenarios"}, {"scenarios-presets", "scenarios --chips --profiles"}, {"lint", "lint"}, {"version", "version"}, {"check-nic", "check-nic --self --backend sim --skip sender"},
		{"check-switch", "check-switch --self --backend sim --skip ecn,watchdog --set switch.buffer=4MB --set switch.ecn.pmax=50%"},
		{"sweep", "sweep --vary incast=2 --seeds 1 " + short}, {"tune", "tune --runs 1 " + short},
	} {
		var printed map[string]json.RawMessage
		if stdout, _ := execute(t, c[1]+" --json"); json.Unmarshal(stdout, &printed) != nil {
			t.Fatalf("%s printed %.200s", c[1], stdout)
		}
		for _, line := range lines {
			if m := regexp.MustCompile(`^` + c[0] + `: (\w+) `).FindStringSubmatch(line); m != nil {
				if printed[m[1]] == nil && !strings.HasSuffix(line, "absent") {
					t.Errorf("%s does not print %s", c[0], m[1])
				}
				delete(printed, m[1])
			}
		}
		for key := range printed {
			t.Errorf("%s prints %s, which is not recorded", c[0], key)
		}
	}
}

// TestPromisedScenarioKeys records the defaults too, since a stored file means something else once they change.
func TestPromisedScenarioKeys(t *testing.T) {
	var root jsonschema.Schema
	if stdout, _ := execute(t, "scenarios --schema"); json.Unmarshal(stdout, &root) != nil {
		t.Fatalf("the schema is %.200s", stdout)
	}
	var lines []string
	var walk func(path string, s *jsonschema.Schema)
	walk = func(path string, s *jsonschema.Schema) {
		if s == nil {
			return
		}
		if s.Default != nil {
			lines = append(lines, path+" defaults to "+compact(t, s.Default))
		}
		for _, word := range s.Enum {
			if word != nil {
				lines = append(lines, fmt.Sprint(path, " may be ", word))
			}
		}
		if def := strings.TrimPrefix(s.Ref, "#/$defs/"); def == path {
			walk(path, root.Defs[def])
		} else if def != "" {
			lines = append(lines, path+" is as "+def)
		}
		for name, child := range s.Properties {
			name = strings.TrimPrefix(path+"."+name, ".")
			lines = append(lines, name)
			walk(name, child)
		}
		for _, other := range s.AnyOf {
			walk(path, other)
		}
		walk(path+".entry", s.Items)
		walk(path+".entry", s.AdditionalProperties)
	}
	walk("", &root)
	for _, line := range lines {
		if profile, ok := strings.CutPrefix(line, "nic.profile may be "); ok {
			lines = append(lines, profileDefaults(t, profile)...)
		}
	}
	for _, chip := range scenario.Chips() {
		for _, v := range chip.Values {
			lines = append(lines, fmt.Sprintf("switch.%s under %s defaults to %s", v.Key, chip.Name, v.Value))
		}
	}
	// These defaults follow from other keys.
	for _, flow := range []string{"{from: h1, to: h2}", "{from: h1, to: h2, size: 1MB}", "{from: h1, to: h2, op: udp, vlan: 1}"} {
		s := must(scenario.Resolve(must(scenario.Parse("", []byte("{duration: 10ms, topology: {star: 2}, flows: ["+flow+"]}")))(t)))(t)
		f := s.Flows[0]
		lines = append(lines, fmt.Sprintf("with 10ms of %s, warmup defaults to %v, message to %v and ecn to %d", flow, s.Warmup, f.Message, f.ECN))
	}
	keep(t, "scenario", lines)
}

func compact(t *testing.T, text json.RawMessage) string {
	return string(must(json.Marshal(text))(t))
}

func profileDefaults(t *testing.T, profile string) (lines []string) {
	s := must(scenario.ResolveSettings(must(scenario.Set("nic.profile=" + profile))(t)))(t)
	var filled struct {
		NIC struct{ DCQCN, CNP map[string]json.RawMessage }
	}
	if err := json.Unmarshal(must(json.Marshal(s))(t), &filled); err != nil {
		t.Fatal(err)
	}
	for section, keys := range map[string]map[string]json.RawMessage{"dcqcn": filled.NIC.DCQCN, "cnp": filled.NIC.CNP} {
		for key, value := range keys {
			lines = append(lines, fmt.Sprintf("nic.%s.%s under %s defaults to %s", section, key, profile, value))
		}
	}
	return lines
}

// everything is a source that has counted one of each thing.
type everything struct{}

func (everything) Reload(*scenario.Scenario) error { return nil }
func (everything) Done() <-chan struct{}           { return nil }
func (everything) Stop() error                     { return nil }

func (everything) Snapshot() (*watch.Snapshot, error) {
	s := new(watch.Snapshot)
	fill(reflect.ValueOf(s).Elem())
	s.QPs[0].State = watch.Running
	return s, nil
}

func fill(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Kind() == reflect.Map:
		v.Set(reflect.ValueOf(watch.Counts{"x": 1}))
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.CanUint():
		v.SetUint(1)
	}
}

func TestPromisedMetrics(t *testing.T) {
	metrics := must(watch.ListenMetrics("0"))(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go watch.Run(ctx, everything{}, watch.Options{Metrics: metrics, Interval: time.Hour})
	response := must(http.Get(metrics.URL()))(t)
	defer response.Body.Close()
	page := string(must(io.ReadAll(response.Body))(t))
	var lines []string
	for _, m := range regexp.MustCompile(`(?m)^# TYPE (rocelab_\w+) (\w+)\n(\S+)`).FindAllStringSubmatch(page, -1) {
		lines = append(lines, regexp.MustCompile(`="[^"]*"`).ReplaceAllString(m[3], "")+" "+m[2])
	}
	keep(t, "metrics", slices.Compact(lines))
}
