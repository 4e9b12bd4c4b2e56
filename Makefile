# The race detector needs a C compiler. Without one, the tests run without it.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
LINT_VERSION := v2.15.0
LINT := .cache/golangci-lint-$(LINT_VERSION)/golangci-lint
FUZZTIME ?= 2m

.PHONY: build run test interop lint benchmarks fuzz clean

build:
	CGO_ENABLED=0 go build -o bin/acpd ./cmd/acpd

run: build
	@exec bin/acpd serve --config testdata/example/acpd.yaml

test:
	go test $(RACE) -timeout 20m ./...

# Other people's programs against the daemon. This needs curl, Node and npm.
interop:
	cd testdata/interop && npm ci --ignore-scripts --no-audit --no-fund
	go test $(RACE) -tags interop -count 1 -timeout 20m ./cmd/acpd/interop

lint: $(LINT)
	go vet -tags interop ./...
	GOOS=darwin go build -o /dev/null ./cmd/acpd
	GOOS=windows go build -o /dev/null ./cmd/acpd
	go mod tidy -diff
	$(LINT) run

# It is installed apart, because it would add hundreds of requirements to go.mod.
$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

benchmarks:
	go test -p 1 -run '^$$' -bench . -count 5 ./...

# go test fuzzes one target at a time.
fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

clean:
	rm -rf bin dist .cache
