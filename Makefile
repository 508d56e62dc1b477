GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .cache/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

# The race detector needs cgo, and so a C compiler.
RACE := $(shell command -v $$(go env CC) >/dev/null 2>&1 && [ "$$(go env CGO_ENABLED)" = 1 ] && echo -race)

INTEROP := cmd/highwater/internal/interop
KAFKA := .cache/kafka
VENV := .cache/venv

BUILD := CGO_ENABLED=0 go build -buildvcs=auto -trimpath

.PHONY: build bench dist results pages test soak mutants interop kafka java lint clean

build:
	$(BUILD) -o bin/highwater ./cmd/highwater

bench: build
	bin/highwater run

# For another system, as in: make dist GOOS=linux GOARCH=arm64
DIST = highwater-$(shell git describe --tags --always --dirty 2>/dev/null || echo devel)-$(shell GOOS=$(GOOS) go env GOOS)-$(shell GOARCH=$(GOARCH) go env GOARCH)

dist:
	rm -rf dist/$(DIST)
	$(BUILD) -o dist/$(DIST)/highwater ./cmd/highwater
	cp -R README.md BENCHMARKS.md docs dist/$(DIST)
	chmod -R a+rX dist/$(DIST)
	tar -czf dist/$(DIST).tar.gz --numeric-owner -C dist $(DIST)
	rm -r dist/$(DIST)

PUBLISH := go run ./bench/internal/publish

# Measures the last commit, from a clone: here, the results of one suite would
# make the next one's binary count as modified. For some: make results SUITES='acks fsync'
results: $(if $(KAFKA_HOME)$(SUITES),,$(KAFKA)/pom.xml)
	@changes=$$(git status --porcelain -- bench cleaner cmd engine netio replica go.mod go.sum) && [ -z "$$changes" ] || \
		{ printf '%s\n' "$$changes" "A published result names the revision that it measured, so commit first." >&2; exit 1; }
	rm -rf .cache/measured
	git -c advice.detachedHead=false clone --quiet . .cache/measured
	cd .cache/measured && $(BUILD) -o bin/highwater ./cmd/highwater
	$(PUBLISH) measure .cache/measured/bin/highwater $(SUITES)

# Writes BENCHMARKS.md, its charts and the README's figures from results/.
pages:
	$(PUBLISH) pages

test:
	go test $(RACE) ./...

FIRST ?= 0
SEEDS ?= 100000

soak:
	go test ./replica/internal/sim -run Promises -timeout 0 -v -first $(FIRST) -seeds $(SEEDS)

# Breaks one safety rule at a time, and fails unless the simulator notices.
mutants:
	go test ./replica/internal/sim -run CatchEveryMutant -timeout 0 -v -mutants 20000

# ARGS go to go test, as in: make interop ARGS='-run AnswersAgree -seeds 500'
interop: $(KAFKA)/pom.xml $(VENV)/requirements.txt
	KAFKA_HOME="$(abspath $(KAFKA))" KAFKA_PYTHON="$(abspath $(VENV))/bin/python" \
		go test -tags interop -count=1 -timeout 30m -parallel 4 ./$(INTEROP) $(ARGS)

$(VENV)/requirements.txt: $(INTEROP)/requirements.txt
	@python3 -m venv --clear $(VENV) || \
		{ echo "kafka-python needs Python 3 with venv: apt-get install python3-venv, or brew install python" >&2; exit 1; }
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@cp $< $@

kafka: $(KAFKA)/pom.xml
	@echo 'export KAFKA_HOME="$(abspath $(KAFKA))"'

java:
	@command -v "$${JAVA_HOME:+$$JAVA_HOME/bin/}java" >/dev/null || \
		{ echo "Kafka needs Java 17 or later: apt-get install default-jdk-headless, or brew install openjdk" >&2; exit 1; }

# The copy of pom.xml is made last, and marks the folder as complete.
$(KAFKA)/pom.xml: $(INTEROP)/pom.xml | java
	@command -v mvn >/dev/null || \
		{ echo "Fetching Kafka needs Maven: apt-get install maven, or brew install maven" >&2; exit 1; }
	@echo "Fetching Kafka from Maven Central into $(KAFKA)" >&2
	@rm -rf $(KAFKA)
	@mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory="$(abspath $(KAFKA))/libs" >&2
	@cp $< $@

lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run ./...
	GOOS=darwin CGO_ENABLED=0 go build ./...

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

clean:
	rm -rf bin dist
