package diagnose

import (
	"slices"

	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

func carriedRoCE(r *result.Result) bool {
	return r.Total.RoCEDrops+r.Total.CNPs > 0 || slices.ContainsFunc(r.Flows, func(f result.Flow) bool { return f.Op != scenario.UDP })
}

// withoutRoCE says what a lab that carried no RoCE has left unjudged.
func (d *diagnosis) withoutRoCE() {
	if !d.noRoCE {
		return
	}
	d.add(result.Note, catalog.NoRoCE, nil, "", "No RoCE data crossed the lab, so the settings were not judged for it; 'rocelab lint' does that. Other traffic's drops and queues do not change the verdict.")
	const longQueue = 16 // frames
	if d.r.Total.Drops > 0 || d.r.Total.QueueMax > longQueue*d.Largest {
		d.doubt(catalog.NoRoCE, result.Uncongested)
	}
}

// meaning is that of a reason to drop. In a lab it takes no event to cut a link.
func (d *diagnosis) meaning(reason string) string {
	if reason == "link_down" && d.Live != nil {
		return "the link was down"
	}
	return catalog.Of(catalog.DropCode(reason)).Says
}
