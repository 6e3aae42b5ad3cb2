package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/mapping"
	"rocelab/lab/importer/internal/qos"
)

// Options holds what a user adds to the files. The zero Options adds nothing.
type Options struct {
	ports, apply []string
	facts        mapping.Facts
	speed        qos.Value[units.Rate]
	metres       qos.Value[int]
}

const optionNames = "port|apply|chip|buffer|queue-buffer|segment|speed|cable"

var errNoOption = errors.New("the options are " + strings.ReplaceAll(optionNames, "|", ", "))

// Set takes one option by the name of its flag: port, apply, chip, buffer,
// queue-buffer, segment, speed or cable.
func (o *Options) Set(name, value string) error {
	value = strings.TrimSpace(qos.Printable(value))
	from := qos.Source{File: "--" + name + " " + value}
	size := func(to *qos.Value[units.Bytes], most units.Bytes) error {
		n, err := units.ParseBytes(value)
		if err == nil && (n <= 0 || n > most) {
			err = fmt.Errorf("want a size from 1B to %v", most)
		}
		*to = qos.Of(n, from)
		return err
	}
	switch name {
	case "port":
		o.ports = append(o.ports, value)
	case "apply":
		o.apply = append(o.apply, strings.Split(value, ",")...)
	case "chip":
		var names []string
		for _, c := range slices.Concat(qos.Chips, []qos.Chip{{}}) {
			if names = append(names, cmp.Or(c.Name, "off")); strings.EqualFold(value, cmp.Or(c.Name, "off")) {
				o.facts.Chip = qos.Of(c, from)
				return nil
			}
		}
		return errors.New("want one of " + strings.Join(names, ", "))
	case "buffer":
		return size(&o.facts.Pool, 1000*units.GB)
	case "queue-buffer":
		return size(&o.facts.QueueBuffer, 1000*units.GB)
	case "segment":
		return size(&o.facts.Segment, 16*units.KiB)
	case "speed":
		rate, err := units.ParseRate(value)
		o.speed = qos.Of(rate, from)
		return err
	case "cable":
		n, err := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(value, "m")))
		if err != nil || n < 0 {
			return errors.New("want whole metres, as in 300m")
		}
		o.metres = qos.Of(n, from)
	default:
		return errNoOption
	}
	return nil
}
