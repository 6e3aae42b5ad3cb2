# Property tests draw the same cases on every run; pass another seed to explore.
export RAPID_SEED ?= 1

PREFIX ?= /usr/local
VERSION ?= $(shell .ci/package version)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64

.PHONY: bench build test test-docs test-devices test-race test-guests lint generate validation fuzz promises
.PHONY: install uninstall dist test-install soak

# As a file, rocelab is built only when stale, so 'make && sudo make install' needs no Go under sudo.
build rocelab: go.mod go.sum $(shell find cmd dataplane bpf nic lab -type f ! -path '*/testdata/*')
	CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-X main.version=$(VERSION)' -o rocelab ./cmd/rocelab

install: rocelab
	.ci/package install "$(DESTDIR)$(PREFIX)"

uninstall:
	.ci/package uninstall "$(DESTDIR)$(PREFIX)"

# Tarballs, Debian packages and checksums, in dist/.
dist: build
	.ci/package dist '$(VERSION)' $(PLATFORMS)

# The profile changes only speed, and building with it compiles every package again.
test test-docs test-devices test-race test-guests guest lint promises reference: export GOFLAGS := $(shell go env GOFLAGS 2>/dev/null) -pgo=off
# The tests build the binary without cgo, so this lets them share its compiled packages.
test test-docs test-devices test-guests guest lint promises reference: export CGO_ENABLED := 0

# Records the profile that guides the compiler; run it after changing the path of a frame.
.PHONY: profile
profile:
	dir=$$(mktemp -d) && go test -trimpath -o $$dir/lab.test -run '^$$' -bench . -benchtime 10s -cpuprofile $$dir/cpu ./lab && \
		mv $$dir/cpu cmd/rocelab/default.pgo; status=$$?; rm -rf $$dir; exit $$status

# Tests that need root, an outside tool or ../shared skip and say why. The slowest package starts first.
test:
	go test -count=1 -timeout 14m $(TESTFLAGS) -skip '$(DOCS)|$(DEVICES)' ./lab/internal/test/e2e ./...

# Runs the manual's commands, and measures the tables of docs/validation.md.
DOCS = ^Test(CommandsRun|Figures|Hardware)$$
test-docs:
	go test -count=1 -timeout 14m $(TESTFLAGS) -run '$(DOCS)' ./lab/internal/test/manualtest ./lab/internal/test/validation

# The long runs of check-nic against test devices. Some keep to the wall clock, and are surer with the machine to themselves.
DEVICES = ^Test(DeviceOnACable|ShippedScriptsOnOneCable|CheckNICBetweenTwoAgents|EachDeviceDefectFailsItsCheck|VerilogExampleAt100G)$$
test-devices:
	go test -count=1 -timeout 14m $(TESTFLAGS) -run '$(DEVICES)' ./lab/internal/test/e2e

# The race detector, on what has goroutines: the model has none. It needs a C compiler, and root for the verbs themselves.
# 'make test TESTFLAGS="-race -timeout 2h"' covers the rest.
CONCURRENT = $(addprefix ./lab/,device mark sweep up watch $(addprefix internal/host/,live lockstep netdev perftest)) ./dataplane/xsk
test-race:
	CGO_ENABLED=1 go test -race -count=1 -timeout 14m $(TESTFLAGS) $(CONCURRENT)
	CGO_ENABLED=1 go test -race -count=1 -timeout 14m $(TESTFLAGS) ./lab ./lab/tune ./lab/inspect -run '^Test(Shards|Confirmation|(CutOr)?Interrupted)'
	CGO_ENABLED=1 go test -race -count=1 -timeout 14m $(TESTFLAGS) ./lab/internal/test/e2e -run '^Test(SIGINT|NICSurvives|CtlSteers|(Switch|Mark)TakesNew|Up(Reloads|Captures))'

# Boots guests in QEMU, as Soft-RoCE peers and for the matrix of docs/kernels.md; needs root and Debian's packages.
test-guests:
	go test -count=1 -timeout 25m $(TESTFLAGS) -p 1 -tags guests -run '^TestGuest' ./...

# Runs the shell script SCRIPT in a guest that has rocelab and the cables of lab/internal/test/e2e/guest/rig.
KERNEL ?= 6.1
.PHONY: guest
guest:
	go test -C lab/internal/test/e2e -count=1 -tags guests -run '^TestScriptInGuest$$' -kernel '$(KERNEL)' -script '$(abspath $(SCRIPT))' -binary '$(abspath $(BINARY))'

# Packages and installs the last commit, in scratch folders; needs root.
test-install:
	go test -count=1 -timeout 14m $(TESTFLAGS) -tags release -run '^TestInstall' ./lab/internal/test/e2e

# The long scenarios whole in lockstep, more random ones, and ten minutes of traffic through switch, mark, nic and up; needs root.
soak:
	go test -count=1 -timeout 0 ./lab -run '^Test(Acceptance|Builtins|RandomFabrics|EverythingAtOnce)' -whole -meetings 1000
	go test -count=1 -timeout 0 -v -p 1 -tags release -run '^TestSoak' ./... $(TESTFLAGS)

lint:
	@files=$$(gofmt -l cmd dataplane bpf nic lab); [ -z "$$files" ] || { echo "run gofmt -w on:" $$files; exit 1; }
	go vet -tags guests,bench,release ./...
	go tool staticcheck -tags guests,bench,release ./...

# Compiles the XDP programs; needs clang, llvm and libbpf-dev.
generate:
	go generate ./bpf/...

# Adds new Go names, flags, keys and metrics to the record of what later releases must keep. It removes none.
promises:
	go test -count=1 ./cmd/rocelab -run '^TestPromised' -promise

# Records the digests of the built-in and seeded runs anew, after a change that is meant to move them.
.PHONY: digests
digests:
	go test -count=1 ./lab -run '^TestResultsAreAsPinned$$' -pin

# Writes the manual's reference tables anew from the declarations in the code.
.PHONY: reference
reference:
	go test -count=1 -p 1 ./lab/scenario ./lab/internal/test/declared ./lab/internal/host/netdev -run '^TestReference' -update

# Measures the tables in docs/validation.md again.
validation:
	go test -count=1 ./lab/internal/test/validation -run 'TestFigures|TestHardware' -update

# Measures the figures in docs/performance.md, in about 15 minutes; ROWS="switch mark" picks some.
# The rows that use the kernel need root and two idle cores. Not part of CI.
bench:
	go test -C lab/internal/test/bench -tags bench -count=1 -timeout 30m -rows '$(ROWS)'

# Runs every fuzz target in turn, and goes on past a failure. Not part of CI, which runs their seeds only.
# A failing input is saved under the package's testdata/fuzz: commit it with the fix.
FUZZTIME ?= 2m
FUZZ ?= Fuzz
fuzz:
	@failed=; \
	for file in $$(go list -f '{{$$dir := .Dir}}{{range .TestGoFiles}}{{$$dir}}/{{.}} {{end}}{{range .XTestGoFiles}}{{$$dir}}/{{.}} {{end}}' ./...); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' $$file | grep -E '$(FUZZ)'); do \
			dir=$$(dirname $$file); echo "== $$target in .$${dir#$(CURDIR)}"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 5s $(TESTFLAGS) $$dir || failed="$$failed $$target"; \
		done; \
	done; \
	[ -z "$$failed" ] || { echo "failed:$$failed"; exit 1; }
