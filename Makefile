GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .cache/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

# The race detector needs cgo, and so a C compiler.
RACE := $(shell command -v $$(go env CC) >/dev/null 2>&1 && [ "$$(go env CGO_ENABLED)" = 1 ] && echo -race)

.PHONY: build bench test lint clean

build:
	CGO_ENABLED=0 go build -trimpath -o bin/highwater ./cmd/highwater

bench: build
	bin/highwater run

test:
	go test $(RACE) ./...

lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run ./...
	GOOS=darwin CGO_ENABLED=0 go build ./...

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

clean:
	rm -rf bin
