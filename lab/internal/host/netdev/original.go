package netdev

// Original is an interface before a Claim: all of it that a killed process cannot put back.
type Original struct {
	Name string `json:"name"`
	// Namespace is the inode of its namespace. With Index and MAC it tells the interface from a later one.
	Namespace uint64   `json:"namespace"`
	Index     int      `json:"index"`
	MAC       string   `json:"mac"`
	Down      bool     `json:"down"`
	Offloads  []string `json:"offloads"`
}
