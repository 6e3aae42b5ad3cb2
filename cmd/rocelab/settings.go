package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rocelab/lab/importer"
	"rocelab/lab/scenario"
)

// settings holds --with and --set, which mean the same on every verb.
type settings struct {
	with, set []string
	// configs holds the switches' own files that were last read.
	configs []*importer.Config
}

func (s *settings) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&s.with, "with", nil, "lay a partial scenario or a switch's or NIC's own settings over it, or over some nodes only: `[NODES=]FILE`; repeatable")
	cmd.Flags().StringArrayVar(&s.set, "set", nil, "set a scenario key, after --with: `KEY=VALUE`, as switch.ecn.kmin=100KB; repeatable")
}

// layers reads the files afresh, and gives them in the order in which they apply.
func (s *settings) layers() (layers []*scenario.Layer, err error) {
	files, err := readFiles(s.with)
	if err != nil {
		return nil, err
	}
	layers, s.configs = files.layers, files.configs
	for _, arg := range s.set {
		layer, err := scenario.Set(arg)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

// resolveAlone resolves the flags' layers with no scenario under them.
func (s *settings) resolveAlone(resolve func(...*scenario.Layer) (*scenario.Scenario, error)) (*scenario.Scenario, error) {
	layers, err := s.layers()
	if err != nil {
		return nil, err
	}
	resolved, err := resolve(layers...)
	if err == nil {
		warn(&standard.err, resolved.Outranked())
	}
	return resolved, err
}

// source is how a verb that takes a SCENARIO is told which.
type source struct {
	settings
	incast int
	seed   uint64
	cmd    *cobra.Command
	// varied holds a value of each key that the verb itself will set.
	varied []*scenario.Layer
}

func (s *source) register(cmd *cobra.Command) {
	s.cmd = cmd
	s.settings.register(cmd)
	cmd.Flags().IntVar(&s.incast, "incast", 0, "make it a star with `N` senders into one more host")
	cmd.Flags().Uint64Var(&s.seed, "seed", 0, "seed for all that is random (default: the scenario's, or 1)")
	cmd.ValidArgsFunction = completeScenario
}

// layers gives the scenario that args names, or the built-in incast, and all that the flags lay over it.
func (s *source) layers(args []string) ([]*scenario.Layer, error) {
	name := "incast"
	if len(args) > 0 {
		name = args[0]
	}
	var layers []*scenario.Layer
	flags := s.settings
	if namesFile(name) {
		// Read with the rest, since it may be one of a switch's several files.
		flags.with = append([]string{name}, flags.with...)
	} else if base, err := scenario.Builtin(name); err != nil {
		return nil, err
	} else {
		layers = append(layers, base)
	}
	if s.cmd.Flags().Changed("seed") {
		flags.set = append(flags.set[:len(flags.set):len(flags.set)], fmt.Sprintf("seed=%d", s.seed))
	}
	more, err := flags.layers()
	if err != nil {
		return nil, err
	}
	layers, s.configs = append(layers, more...), flags.configs
	if s.cmd.Flags().Changed("incast") {
		if s.incast < 1 {
			return nil, fmt.Errorf("--incast %d: give the number of senders, 1 or more", s.incast)
		}
		layers = slices.Insert(layers, 1, scenario.Incast(s.incast))
	}
	warn(&standard.err, scenario.Outranked(slices.Concat(layers, s.varied)...))
	return layers, nil
}

// resolve gives a scenario that can run.
func (s *source) resolve(args []string) (*scenario.Scenario, error) {
	layers, err := s.layers(args)
	if err != nil {
		return nil, err
	}
	return scenario.Resolve(layers...)
}

// namesFile takes a name for a file where there is one, or where it looks like a path.
func namesFile(name string) bool {
	info, err := os.Stat(name)
	return name == "-" || err == nil && !info.IsDir() || strings.ContainsAny(name, "./=")
}

// loaded is what the files of --with hold.
type loaded struct {
	layers  []*scenario.Layer
	configs []*importer.Config
}

// readFiles reads partial scenarios and devices' own files, each given as [NODES=]FILE[,OPTION=VALUE].
func readFiles(args []string) (loaded, error) {
	return unlessInterrupted(func() (loaded, error) {
		layers, configs, warnings, err := importer.Load(args)
		warn(&standard.err, warnings)
		return loaded{layers, configs}, err
	})
}

func completeScenario(_ *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	for _, example := range scenario.Builtins() {
		if len(args) == 0 && strings.HasPrefix(example.Name, prefix) {
			names = append(names, example.Name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

// checkCounts refuses a count below 1 in any of these flags that was given. Left out, such a flag may be 0 for its default.
func checkCounts(cmd *cobra.Command, flags ...string) error {
	for _, flag := range flags {
		if n, _ := cmd.Flags().GetInt(flag); n < 1 && cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s %d: give 1 or more", flag, n)
		}
	}
	return nil
}
