package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"rocelab/dataplane"
	"rocelab/lab/result"
	"rocelab/lab/saved"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// recording holds --name and --out of switch and mark.
type recording struct {
	name string
}

func (r *recording) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.name, "name", "", "take commands from 'rocelab ctl `NAME`'")
	cmd.Flags().String("out", "", "at the end, keep the counters, the settings, CSV time series and an HTML report in `DIR`")
}

// listen comes before an interface is touched, so that a name in use costs nothing.
func (r *recording) listen(cmd *cobra.Command, w *watching) (err error) {
	if cmd.Flags().Changed("name") {
		w.control, err = watch.ListenControl(r.name)
	}
	return err
}

// follow is watching.follow for a verb that may have a folder. settings gives those of each port.
func (r *recording) follow(cmd *cobra.Command, w *watching, source watch.Source, folder *saved.Folder, began *scenario.Scenario,
	again func() (*scenario.Scenario, error), settings func() []dataplane.PortConfig) error {
	if folder == nil {
		return w.follow(cmd, source, again)
	}
	w.series = new(result.Series)
	final, err := w.until(cmd, source, again)
	if final == nil {
		return err
	}
	record := watch.NewRecord(cmd.Name(), final, w.series, settings())
	record.Name, record.Release = r.name, version
	var saveErr error
	if record.Scenario, saveErr = began.YAML(); saveErr == nil {
		saveErr = folder.SaveDevice(record)
	}
	printErr := w.print(final)
	if dir, _ := cmd.Flags().GetString("out"); saveErr == nil {
		mentionReport(cmd, dir)
	}
	return cmp.Or(errors.Join(err, saveErr), printErr)
}
