# KUBECONFIG_FILE and IMAGE choose a cluster of your own in place of the lab. See docs/testing.md.
export KUBECONFIG_FILE IMAGE
export LAB ?= /var/tmp/pulumi-stateful-lab
export PATH := $(LAB)/lint/bin:$(PATH):$(LAB)/bin
# golangci-lint caches findings with their files' paths, so each checkout needs a cache of its own.
export GOLANGCI_LINT_CACHE ?= $(LAB)/lint-cache$(CURDIR)

SHELL := bash -o pipefail

MODULES := . examples/platform/controller
# A count of steps is not cut short by the default time.
SOAK ?= $(if $(STEPS),1000h,30m)
FUZZ ?= 10m
RUN ?= .

.PHONY: up down test lint unit cluster soak simulate bench fuzz generate modules releases linters

up: modules
	@KEEP=1 tests/lab/with-cluster tests/lab/demo up

down:
	@tests/lab/demo down

test: lint unit cluster

lint: modules linters
	for module in $(MODULES); do (cd $$module && go vet ./... && golangci-lint run) || exit 1; done
	shellcheck -x $$(git ls-files '*.sh' .ci/run; git grep -lI '^#!/.*sh$$' tests/lab)
	actionlint templates/stack/.github/workflows/pulumi.yml .github/workflows/*.yml

unit: modules linters
	go test ./...

cluster: modules releases
	@tests/lab/install && tests/lab/install yaml
	tests/lab/with-cluster go test ./tests/lab ./tests/cluster -count 1 -parallel 3 -timeout 80m -v -run '$(RUN)' | tee .build/cluster.log || \
		{ echo "The checks that failed, again:"; grep -A 25 'Error Trace:' .build/cluster.log; exit 1; }

soak: modules releases
	@LAB_IMAGES=all tests/lab/install && tests/lab/install yaml languages release
	SOAK=$(SOAK) LAB_IMAGES=all tests/lab/with-cluster go test ./tests/cluster ./tests/soak -p 1 -parallel 3 -count 1 -timeout 0 -v -run '$(RUN)'

simulate:
	go test ./internal/ensemble -run RandomWalk -count 1 -timeout 0 -v -steps $(or $(STEPS),1000000) -seed $(or $(SEED),1)

bench: modules
	tests/lab/with-cluster go test ./tests/bench -run '^$$' -bench '$(RUN)' -benchtime 1x -timeout 0

# By default each input that reaches new code is shrunk for a minute, which leaves no time to fuzz.
fuzz:
	go test . -run '^$$' -fuzz FuzzStackFile -fuzztime $(FUZZ) -fuzzminimizetime 20x
	go test ./cmd/kubectl-stateful/internal/importer -run '^$$' -fuzz FuzzImport -fuzztime $(FUZZ) -fuzzminimizetime 20x

generate:
	go test . ./tests ./tests/reference -update

# Nothing can be downloaded from inside the lab.
modules:
	@for module in $(MODULES); do (cd $$module && go mod download) || exit 1; done
	@go list -m -e all >/dev/null

# The upgrade tests build each release with the modules of its day.
releases:
	@for commit in $$(grep -v '^#' tests/compat/releases) $(FROM); do \
		mkdir -p .build/release && git archive $$commit go.mod go.sum | tar -xC .build/release && go mod download -C .build/release || \
			{ echo "cannot get the modules of $$commit. If this clone is shallow, run: git fetch --unshallow"; exit 1; }; \
	done

linters:
	@tests/lab/install linters
