# The race detector needs a C compiler. Without one, the tests run without it.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
LINT_VERSION := 2.12.2
LINT_DIR := .cache/golangci-lint-$(LINT_VERSION)
LINT := $(LINT_DIR)/bin/golangci-lint
NPM_INSTALLED := testdata/interop/node_modules/.installed
BROWSER_INSTALLED := testdata/browser/node_modules/.installed
FUZZTIME ?= 2m
# A seed of 0 is a random one.
TORTURE_SEED ?= 0
TORTURE_DURATION ?= 25m
TORTURE_KILLS ?= 5000
TORTURE_POWER_CUTS ?= 200
# .ci/run installs Node here if the machine's own is too old.
export PATH := $(CURDIR)/.cache/node/bin:$(PATH)
# It installs Python's tools here. Only the commands that need them get this path.
WITH_PYTHON := PATH="$(CURDIR)/.cache/python/bin:$$PATH"
NODE_TOOLS := testdata/browser/node_modules/.bin

# The commit, after the last release's tag if there is one. Go would record it
# too, but not under -buildvcs=false. It is empty in a tree without git.
VERSION ?= $(shell test -e .git && git describe --tags --match 'v[0-9]*' --long --always --abbrev=12 --dirty=+dirty 2>/dev/null)
STAMP = -X main.version=$(VERSION)
# The daemon runs only the acpd-shim whose checksum it is linked with. This is the flag for the shim at $(1).
SHIM_STAMP = -X github.com/acpd/acpd/agents/internal/shimfile.checksum=$$(sha256sum < "$(1)" | cut -d ' ' -f 1)
# The daemon needs Linux, so other systems have no shim.
ON_LINUX := $(filter linux,$(shell go env GOOS))
DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: build install dist run test limits compat torture sabotage interop browser clients typecheck lint benchmarks fuzz prices clean

build:
	$(if $(ON_LINUX),CGO_ENABLED=0 go build -o bin/acpd-shim ./cmd/acpd-shim)
	CGO_ENABLED=0 go build -ldflags "$(STAMP) $(if $(ON_LINUX),$(call SHIM_STAMP,bin/acpd-shim))" -o bin/acpd ./cmd/acpd

install:
	$(if $(ON_LINUX),CGO_ENABLED=0 go install ./cmd/acpd-shim)
	CGO_ENABLED=0 go install -ldflags "$(STAMP) $(if $(ON_LINUX),$(call SHIM_STAMP,$$(go list -f '{{.Target}}' ./cmd/acpd-shim)))" ./cmd/acpd

# An archive has the layout of a checkout, so that the README holds in it too.
# The clients' packages need npm, and Python with hatchling.
dist:
	@set -e; umask 022; mkdir -p "$(DIST)"; rm -rf "$(DIST)"/acpd[_-]* "$(DIST)/SHA256SUMS"; \
	dist=$$(cd "$(DIST)" && pwd); \
	(cd rpc/sdk/typescript && npm pack --silent --pack-destination "$$dist"); \
	(cd rpc/sdk/python && $(WITH_PYTHON) python3 -m hatchling build --target wheel --directory "$$dist"); \
	for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=acpd_$(or $(VERSION),devel)_$${os}_$$arch; \
		echo "$$name"; \
		ldflags='-s $(STAMP)'; \
		if [ $$os = linux ]; then \
			CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags -s -o "$(DIST)/$$name/bin/" ./cmd/acpd-shim; \
			ldflags="$$ldflags $(call SHIM_STAMP,$(DIST)/$$name/bin/acpd-shim)"; \
		fi; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags "$$ldflags" -o "$(DIST)/$$name/bin/" ./cmd/acpd; \
		tar -cf - README.md docs testdata/example | tar -xf - -C "$(DIST)/$$name"; \
		( \
			cd "$(DIST)"; \
			if [ $$os = windows ]; then zip -qrX $$name.zip $$name; \
			else tar --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX -czf $$name.tar.gz $$name; fi; \
			rm -r $$name; \
		); \
	done; \
	cd "$(DIST)"; sha256sum acpd[_-]* > SHA256SUMS

run: build
	@exec bin/acpd serve --config testdata/example/acpd.yaml

test:
	go test $(RACE) -timeout 20m ./...

# Drives the daemon to its limits. The race detector would make that too slow, so
# "make test" skips these tests where it has that. SKIP is a pattern of tests to leave out.
limits:
	CGO_ENABLED=0 go test -timeout 20m -skip '$(SKIP)' ./cmd/internal/e2e/limits

# The last release against this tree. This needs git and the repository's history.
compat:
	CGO_ENABLED=0 go test -tags compat -count 1 -timeout 10m ./cmd/internal/e2e/compat

# Kills and starves busy daemons, cuts their power, and checks what they kept. This needs Linux,
# bubblewrap, mkfs.ext4 and root. With TORTURE_POWER_CUTS=0, user namespaces will do for the last two.
torture: build
	CGO_ENABLED=0 go build -o bin/acpd-torture ./cmd/acpd-torture
	CGO_ENABLED=0 go build -o bin/nats-server github.com/nats-io/nats-server/v2
	bin/acpd-torture -acpd bin/acpd -seed $(TORTURE_SEED) -duration $(TORTURE_DURATION) -kills $(TORTURE_KILLS) -power-cuts $(TORTURE_POWER_CUTS)

# Breaks the daemon in several ways, each of which the torture run must find. This needs root.
# ONLY is a pattern of the sabotages to try, with _ for each space in their names.
sabotage:
	CGO_ENABLED=0 go test -tags torture -count 1 -timeout 30m -parallel 3 $(if $(ONLY),-run 'EachSabotage/($(ONLY))') ./cmd/acpd-torture

# Other people's programs against the daemon. This needs Linux, curl, Node 22 or
# later, npm, nginx, promtool, systemd-analyze, bubblewrap, chromium and firefox-esr.
# The tests have no network, so all that they need is fetched first.
interop: $(NPM_INSTALLED)
	@node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' || \
		{ echo "make interop needs Node 22 or later, and found $$(node --version). .ci/run installs it in .cache/node." >&2; exit 1; }
	go mod download
	go test $(RACE) -tags interop -count 1 -timeout 15m ./cmd/internal/e2e/interop

# This obeys the lock file and leaves it alone. "npm ci" would refuse it, because
# it lacks the agents' builds for platforms on which the tests do not run.
$(NPM_INSTALLED): testdata/interop/package.json testdata/interop/package-lock.json
	cd testdata/interop && npm install --no-save --ignore-scripts --no-audit --no-fund
	touch $@

# The dashboard in a browser. This needs Linux, Node, npm and chromium.
browser: $(BROWSER_INSTALLED)
	CGO_ENABLED=0 go test -tags browser -count 1 -timeout 20m ./cmd/internal/e2e/browser

# The TypeScript and Python clients against the daemon. "make test" has run the rest of this
# suite. This needs Linux, Node, npm, and Python with websockets, hatchling and pip.
clients: $(BROWSER_INSTALLED)
	$(WITH_PYTHON) CGO_ENABLED=0 go test -tags clients -count 1 -timeout 10m -run 'TypeScript|Python' ./cmd/internal/e2e/clients

# Checks the types and the style of all JavaScript and Python. Nothing is compiled. This needs Node, npm, ruff and mypy.
typecheck: $(BROWSER_INSTALLED)
	$(NODE_TOOLS)/tsc -p daemon/dashboard
	$(NODE_TOOLS)/tsc -p rpc/sdk/typescript
	$(NODE_TOOLS)/tsc -p testdata/conformance/typescript
	$(NODE_TOOLS)/eslint --config testdata/browser/eslint.config.js .
	export $(WITH_PYTHON); set -e; for project in rpc/sdk/python testdata/conformance/python; do \
		(cd $$project && ruff check && ruff format --check && mypy); \
	done

$(BROWSER_INSTALLED): testdata/browser/package.json testdata/browser/package-lock.json
	cd testdata/browser && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

# These compile as "make build" and "make dist" do, so that they share a cache. The linter's own is
# kept in the checkout: a shared one gives the paths of other checkouts, where no exclusion matches.
lint: $(LINT)
	CGO_ENABLED=0 go vet -tags interop,browser,clients,torture,compat ./...
	CGO_ENABLED=0 GOOS=darwin go build -trimpath -o /dev/null ./cmd/acpd
	CGO_ENABLED=0 GOOS=windows go build -trimpath -o /dev/null ./cmd/acpd
	go mod tidy -diff
	CGO_ENABLED=0 GOLANGCI_LINT_CACHE="$(CURDIR)/$(LINT_DIR)/cache" $(LINT) run

# It is installed apart, because it would add hundreds of requirements to go.mod. Building it takes
# minutes, so it comes from conda-forge where there is micromamba.
$(LINT):
ifneq ($(shell command -v micromamba),)
	micromamba create -q -y -p "$(CURDIR)/$(LINT_DIR)" -c conda-forge golangci-lint=$(LINT_VERSION)
else
	CGO_ENABLED=0 GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
endif

benchmarks:
	go test -p 1 -run '^$$' -bench . -count 5 ./...

# These measure the built binary: see docs/performance.md. ARGS is passed on, as in ARGS='--only stop'.
.PHONY: bench bench-fleet scale flood soak bin/acpd-bench

# The cost of chunks is compared with this release, which is built from git's history.
RELEASE_COMMIT := 8ebc9ae
RELEASE_BINARY := .cache/acpd-$(RELEASE_COMMIT)

$(RELEASE_BINARY):
	mkdir -p $@-source
	git archive --output $@-source/source.tar $(RELEASE_COMMIT)
	cd $@-source && tar -xf source.tar && CGO_ENABLED=0 go build -buildvcs=false -o ../$(@F) ./cmd/acpd
	rm -rf $@-source

# These two need Debian's apt-get and python3, Node and npm, except for ARGS='--only gateway', '--only sandbox' or '--only chunks'.
bench: build bin/acpd-bench $(RELEASE_BINARY) $(if $(strip $(foreach row,gateway sandbox chunks,$(findstring --only $(row) ,$(ARGS) ))),,.cache/peers/.installed)
	@bin/acpd-bench bench --release $(RELEASE_BINARY) $(ARGS)

bench-fleet: build bin/acpd-bench .cache/peers/.installed
	@bin/acpd-bench fleet $(ARGS)

scale flood soak: build bin/acpd-bench
	@bin/acpd-bench $@ $(ARGS)

bin/acpd-bench:
	CGO_ENABLED=0 go build -o $@ ./cmd/acpd-bench

.cache/peers/.installed: $(wildcard testdata/bench/*)
	testdata/bench/install-peers.sh $(@D)
	touch $@

# go test fuzzes one target at a time.
fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

# Renews the built-in prices of models. This needs Node and npm.
prices:
	go run ./config/provider/internal/genprices config/provider/prices.txt

clean:
	rm -rf bin dist .cache
