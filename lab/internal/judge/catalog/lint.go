package catalog

// Lint holds the findings about settings, which a run also shows.
var Lint Table

// The codes of Lint.
var (
	ECNAbovePause       = Lint.Add("ecn-above-pause", Error, Settings, "PFC starts before marking is complete: kmax is not below one ingress port's pause line")
	ECNAboveBuffer      = Lint.Add("ecn-above-buffer", Error, Settings, "a queue is full before marking is complete: kmax is not below the buffer, or the limit of a lossy queue")
	ECNOff              = Lint.Add("ecn-off", Error, Settings, "a RoCE queue is not marked")
	HeadroomShort       = Lint.Add("headroom-short", ErrorOrWarning, Settings, "headroom cannot hold what follows a pause: it is too small, or a pause can run out before it is renewed")
	SharedHeadroomShort = Lint.Add("shared-headroom-short", ErrorOrWarning, Settings, "the shared headroom cannot hold what follows the pauses of many ports")
	RoCELossy           = Lint.Add("roce-lossy", Error, Settings, "RoCE travels without PFC")
	PFCMismatch         = Lint.Add("pfc-mismatch", ErrorOrWarning, Settings, "the ends of a link disagree on PFC: on its priorities, or on the data's")
	ReorderOff          = Lint.Add("reorder-off", Error, Settings, "packets come out of order to NICs that cannot place them: a switch balances by packet, and `nic.reorder` is off")
	QCNRouted           = Lint.Add("qcn-routed", Error, Settings, "QCN's messages cannot cross a router")
	QCNOff              = Lint.Add("qcn-off", Error, Settings, "a queue of QCN's senders has no congestion point")
	ReadUnsteered       = Lint.Add("read-unsteered", Warning, Settings, "READs give their sender's controller nothing to go by: DCTCP and TIMELY cannot slow them")
	HeadroomThin        = Lint.Add("headroom-thin", Warning, Settings, "headroom has no margin: it is too small for the slowest peer that the standard allows, or for small frames")
	BeyondChip          = Lint.Add("beyond-chip", Warning, Settings, "the pool and the headroom are more than the `chip` has")
	ECNTooLow           = Lint.Add("ecn-too-low", Warning, Settings, "kmax is below what the port sends before a mark can take effect")
	PmaxTooLow          = Lint.Add("pmax-too-low", Warning, Settings, "pmax cannot hold a port's flows: by DCQCN's fluid model, they need more marks")
	MinRateTooHigh      = Lint.Add("min-rate-too-high", Warning, Settings, "flows overload a port at their least rate")
	CNPBehindData       = Lint.Add("cnp-behind-data", Warning, Settings, "CNPs wait for data: they share its priority, are served after it, or have no share of the link")
	ETSStarved          = Lint.Add("ets-starved", Warning, Settings, "the scheduler may never serve a queue: its ETS share is 0%, or the classes before it can fill the port")
	PFCCycle            = Lint.Add("pfc-cycle", Warning, Nothing, "lossless queues form a ring: the flows' paths can deadlock")
	NotECT              = Lint.Add("not-ect", Warning, Settings, "a flow cannot be marked")
	DCQCNOff            = Lint.Add("dcqcn-off", Warning, Settings, "a NIC takes no part in DCQCN: a sender has it off, or a receiver has CNPs off")
	NICFault            = Lint.Add("nic-fault", Warning, Settings, "a NIC has a defect from `nic.faults`")
	WindowTooSmall      = Lint.Add("window-too-small", Warning, Settings, "a queue pair may have too little in flight for its path")
	AssumedTag          = Lint.Add("assumed-tag", Warning, Nothing, "RoCE is taken to be tagged: the switch trusts PCP")
	ChangesUnchecked    = Lint.Add("changes-unchecked", Note, Nothing, "some set events were not checked: only the first 20 changes are")
	Assumed             = Lint.Add("assumed", Note, Nothing, "the result rests on default buffers: state yours, or the `chip`")
)
