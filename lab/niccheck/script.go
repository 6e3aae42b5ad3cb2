package niccheck

// Script is a case of the user's own.
type Script struct{}
