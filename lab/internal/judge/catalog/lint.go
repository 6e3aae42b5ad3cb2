package catalog

// Lint holds the findings about settings, which a run also shows.
var Lint Table

// The codes of Lint.
var (
	ECNAbovePause       = Lint.Add("ecn-above-pause", Error, Settings, "PFC starts before marking is complete")
	ECNAboveBuffer      = Lint.Add("ecn-above-buffer", Error, Settings, "a queue is full before marking is complete")
	ECNOff              = Lint.Add("ecn-off", Error, Settings, "a RoCE queue is not marked")
	HeadroomShort       = Lint.Add("headroom-short", ErrorOrWarning, Settings, "headroom cannot hold what follows a pause")
	SharedHeadroomShort = Lint.Add("shared-headroom-short", ErrorOrWarning, Settings, "the shared headroom cannot hold what follows the pauses of many ports")
	RoCELossy           = Lint.Add("roce-lossy", Error, Settings, "RoCE travels without PFC")
	PFCMismatch         = Lint.Add("pfc-mismatch", ErrorOrWarning, Settings, "the ends of a link disagree on PFC")
	ReorderOff          = Lint.Add("reorder-off", Error, Settings, "packets come out of order to NICs that cannot place them")
	QCNRouted           = Lint.Add("qcn-routed", Error, Settings, "QCN's messages cannot cross a router")
	QCNOff              = Lint.Add("qcn-off", Error, Settings, "a queue of QCN's senders has no congestion point")
	ReadUnsteered       = Lint.Add("read-unsteered", Warning, Settings, "READs give their sender's controller nothing to go by")
	HeadroomThin        = Lint.Add("headroom-thin", Warning, Settings, "headroom has no margin")
	ECNTooLow           = Lint.Add("ecn-too-low", Warning, Settings, "a ramp is shorter than its loop")
	PmaxTooLow          = Lint.Add("pmax-too-low", Warning, Settings, "pmax cannot hold a port's flows")
	MinRateTooHigh      = Lint.Add("min-rate-too-high", Warning, Settings, "flows overload a port at their least rate")
	CNPBehindData       = Lint.Add("cnp-behind-data", Warning, Settings, "CNPs wait for data")
	ETSStarved          = Lint.Add("ets-starved", Warning, Settings, "the scheduler may never serve a queue")
	PFCCycle            = Lint.Add("pfc-cycle", Warning, Nothing, "lossless queues form a ring")
	NotECT              = Lint.Add("not-ect", Warning, Settings, "a flow cannot be marked")
	DCQCNOff            = Lint.Add("dcqcn-off", Warning, Settings, "a NIC takes no part in DCQCN")
	NICFault            = Lint.Add("nic-fault", Warning, Settings, "a NIC has a planted defect")
	WindowTooSmall      = Lint.Add("window-too-small", Warning, Settings, "a queue pair may have too little in flight for its path")
	AssumedTag          = Lint.Add("assumed-tag", Warning, Nothing, "RoCE is taken to be tagged")
	ChangesUnchecked    = Lint.Add("changes-unchecked", Note, Nothing, "some set events were not checked")
	Assumed             = Lint.Add("assumed", Note, Nothing, "the result rests on default buffers")
)
