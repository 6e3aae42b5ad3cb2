package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/scenario"
)

type scenarioList struct {
	Scenarios []scenarioEntry `json:"scenarios"`
}

type scenarioEntry struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Text    string `json:"text,omitempty"`
}

func newScenarios() *cobra.Command {
	var asJSON, schema, chips, profiles bool
	cmd := &cobra.Command{
		Use:               "scenarios [NAME]",
		Short:             "List the built-in scenarios, chips and NIC profiles, or print one",
		Example:           "  rocelab scenarios\n  rocelab scenarios incast > mine.yaml\n  rocelab scenarios --chips\n  rocelab scenarios --chips tomahawk5\n  rocelab scenarios --profiles --json\n  rocelab scenarios --schema > scenario.schema.json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeScenario,
		RunE: func(cmd *cobra.Command, args []string) error {
			if schema {
				return printSchema(cmd.OutOrStdout(), args)
			}
			if chips || profiles {
				return printPresets(cmd.OutOrStdout(), chips, profiles, args, asJSON)
			}
			entries, err := listScenarios(args)
			switch w := cmd.OutOrStdout(); {
			case err != nil:
				return err
			case asJSON:
				return printJSON(w, scenarioList{entries})
			case len(args) == 1:
				_, err = io.WriteString(w, entries[0].Text)
			default:
				for _, e := range entries {
					if _, err = fmt.Fprintf(w, "%s\n%s\n", e.Name, text.Wrap(e.Summary, "    ")); err != nil {
						break
					}
				}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document")
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON schema of a scenario file, for an editor")
	cmd.Flags().BoolVar(&chips, "chips", false, "list the values of switch.chip; with a name, what it sets and each source")
	cmd.Flags().BoolVar(&profiles, "profiles", false, "the same for nic.profile")
	cmd.MarkFlagsMutuallyExclusive("schema", "chips")
	cmd.MarkFlagsMutuallyExclusive("schema", "profiles")
	return cmd
}

type presetList struct {
	Chips    []scenario.Preset `json:"chips,omitempty"`
	Profiles []scenario.Preset `json:"profiles,omitempty"`
}

func printPresets(w io.Writer, chips, profiles bool, args []string, asJSON bool) error {
	var known []string
	pick := func(wanted bool, all []scenario.Preset) []scenario.Preset {
		return slices.DeleteFunc(all, func(p scenario.Preset) bool {
			if wanted {
				known = append(known, p.Name)
			}
			return !wanted || len(args) == 1 && !strings.EqualFold(p.Name, args[0])
		})
	}
	list := presetList{pick(chips, scenario.Chips()), pick(profiles, scenario.Profiles())}
	switch {
	case len(list.Chips)+len(list.Profiles) == 0:
		return fmt.Errorf("%.40q is none of %s", args[0], strings.Join(known, ", "))
	case asJSON:
		return printJSON(w, list)
	}
	_, err := io.WriteString(w, text.Presets("switch.chip", list.Chips, len(args) == 1)+text.Presets("nic.profile", list.Profiles, len(args) == 1))
	return err
}

func printSchema(w io.Writer, args []string) error {
	if len(args) > 0 {
		return errors.New("--schema is the same for every scenario; leave out the name")
	}
	schema, err := scenario.Schema()
	if err == nil {
		_, err = w.Write(schema)
	}
	return err
}

func listScenarios(args []string) (entries []scenarioEntry, err error) {
	for _, e := range scenario.Builtins() {
		if len(args) == 0 {
			entries = append(entries, scenarioEntry{Name: e.Name, Summary: e.Summary})
		} else if e.Name == args[0] {
			return []scenarioEntry{{e.Name, e.Summary, e.Text}}, nil
		}
	}
	if len(args) == 1 {
		_, err = scenario.Builtin(args[0]) // its error names the nearest
	}
	return entries, err
}
