package link

// Reason is why the model dropped a frame.
type Reason uint8

// The reasons, which Meaning explains. Kept is none: the frame goes on. A new one goes last.
const (
	Kept Reason = iota
	OverHeadroom
	QueueLimit
	BufferFull
	WRED
	NotECT
	Watchdog
	LinkDown
	Injected
	NoRoute
	TTLExpired
	Filtered
	Malformed
	BadICRC
	UnknownQP
	NotForUs
	CNMAtRouter
	reasons
)

var reasonWords = [reasons]struct{ name, meaning string }{
	Kept:         {"kept", "they were not dropped"},
	OverHeadroom: {"headroom", "frames kept coming after the pause until the headroom was full"},
	QueueLimit:   {"queue_limit", "a queue without PFC was at its limit"},
	BufferFull:   {"buffer_full", "the buffer was full, and their priority has no PFC"},
	WRED:         {"wred", "WRED dropped them early from a queue without PFC"},
	NotECT:       {"not_ect", "they were chosen for a mark but are not ECN-capable, and ecn.not_ect is drop"},
	Watchdog:     {"watchdog", "the PFC watchdog was discarding their priority"},
	LinkDown:     {"link_down", "a link_down event had cut the link"},
	Injected:     {"injected", "a loss or drop event took them"},
	NoRoute:      {"no_route", "no link that was up led to their destination"},
	TTLExpired:   {"ttl_expired", "they went round a routing loop"},
	Filtered:     {"filtered", "their destination lies behind the port that they came in on"},
	Malformed:    {"malformed", "their headers made no sense"},
	BadICRC:      {"bad_icrc", "their ICRC was wrong"},
	UnknownQP:    {"unknown_qp", "the NIC has no such queue pair"},
	NotForUs:     {"not_for_us", "they were for another address or protocol"},
	CNMAtRouter:  {"cnm_at_router", "they were QCN's messages, which are not IP and so end at a router"},
}

// String is the reason's name in results and metrics.
func (r Reason) String() string { return reasonWords[r].name }

// Meaning is a clause for people that says why some frames were lost.
func (r Reason) Meaning() string { return reasonWords[r].meaning }

// Reasons yields every reason for a drop.
func Reasons(yield func(Reason) bool) {
	for r := Kept + 1; r < reasons && yield(r); r++ {
	}
}
