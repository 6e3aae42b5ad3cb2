package inspect

import (
	"fmt"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
)

type findings []result.Finding

// maxWhere bounds the places that one finding lists.
const maxWhere = 16

func (fs *findings) add(severity result.Severity, code, message, fix string, where ...string) {
	if len(where) > maxWhere {
		where = append(where[:maxWhere:maxWhere], fmt.Sprintf("and %d more", len(where)-maxWhere))
	}
	*fs = append(*fs, result.Finding{Code: code, Severity: severity, Message: message, Fix: fix, Where: where})
}

// sorted has the gravest first, and is never nil.
func (fs findings) sorted() []result.Finding {
	all := append([]result.Finding{}, fs...)
	advice.SortFindings(all)
	return all
}
