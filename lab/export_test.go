package lab

// Strict runs every event in order of time, as the xdp backend does.
var Strict = Options{strict: true}
