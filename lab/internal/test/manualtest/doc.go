// Package manualtest holds the README and docs/ to the product. It runs their
// commands, compares the output that they show, loads their YAML, and follows
// their links. Every verb, flag, key and make target that they name must exist.
//
// A fenced block names its language:
//
//	sh       is run by bash. A page's blocks run in order, each in a new shell, in
//	         one folder that starts empty. Only what follows sudo has privileges,
//	         and only inside namespaces made for the page.
//	text     is output, of either stream, of the step before it. Its lines must
//	         appear together and to the letter. "..." stands for any text, and on a
//	         line of its own for any lines.
//	yaml     must load: alone, over the page's first example, or over the built-in incast.
//	go       is left alone, and so is a diagram.
//
// A comment just above a block, as <!-- test: exit 1; save a.yaml -->, says more:
//
//	exit 1           the status, if it is not 0
//	real time        the status may also be 4, a run that the host spoiled; its output is then not compared
//	stays running    the page goes on once the block has printed "rocelab: ready"
//	save NAME        the block is written to this file, and not run
//	figures vary     in this output, any figure and any spacing will do
//	output of WORDS  this output is from the block with these words, which is still running
//	not run: REASON  for what needs hardware, or what CI runs anyway
//
// These comments are steps by themselves, for what the prose tells the reader to do:
//
//	<!-- given: SCRIPT -->        runs as root, and makes the files or interfaces that the page assumes
//	<!-- test: hosts of PAGE -->  runs the first sh block of that page
//	<!-- test: stop WORDS -->     Ctrl-C for the running block with these words; "exit" may follow
//	<!-- test: await WORDS -->    waits for it to end by itself; "exit" and "real time" may follow
//
// What still runs at the end of a page gets Ctrl-C, and must exit 0.
package manualtest
