export CGO_ENABLED := 0

AGENTS := test/agents/node_modules/.package-lock.json
SLOW_AGENTS := test/agents/slow/node_modules/.package-lock.json
CONTRACTS := test/contracts/node_modules/.package-lock.json
TYPESCRIPT := test/browser/node_modules/.package-lock.json

.PHONY: build generate docs release release-dry release-check test test-agents race fuzz lint chaos bench screenshots screenshots-tui screenshots-web

build:
	go build -trimpath -o bin/podium ./cmd/podium

# The end-to-end tests build the binary themselves, which Go's test cache cannot see.
test: $(AGENTS) $(CONTRACTS)
	go test -count=1 -timeout 20m ./...

# OpenCode, oh-my-opencode, Gemini CLI and the crews. An OpenCode server takes 600 MB, hence two at a time.
test-agents: $(AGENTS) $(SLOW_AGENTS)
	go test -tags slow -count=1 -p 1 -parallel 2 -timeout 60m ./test/conformance/... $(if $(wildcard test/crew),./test/crew/...)
	go test -tags slow -count=1 -parallel 2 -timeout 20m ./test/e2e -run '^TestKind'

# make race [COUNT=10]
race: $(AGENTS) $(CONTRACTS)
	CGO_ENABLED=1 go test -race -shuffle=on -count=$(or $(COUNT),1) -timeout 0 ./...

# By a count, since Go's fuzzer often reports the end of a duration as a failure: make fuzz [INPUTS=10000]
fuzz:
	@grep -r --include='*_test.go' -o '^func Fuzz\w*' internal | while IFS=': ' read -r file _ target; do \
		echo $$file $$target; go test -run '^$$' -fuzz "^$$target\$$" -fuzzminimizetime 20x -fuzztime $(or $(INPUTS),10000)x ./$$(dirname $$file) || exit; \
	done

# The generated files are committed, so that `go build` needs no tool.
generate: bin/templ
	bin/templ generate -path internal/web/pages

# The command and key references, and the workflow's schema.
docs:
	go run ./docs/gen

lint: bin/golangci-lint bin/templ bin/actionlint $(TYPESCRIPT)
	bin/actionlint
	bin/templ generate -check -path internal/web/pages
	test/browser/node_modules/.bin/tsc --noEmit -p test/browser
	go vet ./...
	go vet -tags slow ./test/...
	GOOS=darwin go vet ./cmd/... ./internal/...
	bin/golangci-lint run --build-tags slow ./...

# The long forms of the crash tests: make chaos [KILLS=100] [SEED=1]
chaos:
	go test -count=1 -v -timeout 30m ./test/e2e -run 'TestChaos|TestClusterFinishes' -kills $(or $(KILLS),100) -seed $(or $(SEED),1) -cluster-issues 300

# make bench [SORTIE=path] [CONTRABASS=path] [TRELLIS=path] [GH_SYMPHONY=path] [ROWS=drain-large,report] [RUNS=3] [SOAK=1h]
bench: build
	go run ./bench -podium bin/podium $(if $(SORTIE),-sortie $(SORTIE)) $(if $(CONTRABASS),-contrabass $(CONTRABASS)) $(if $(TRELLIS),-trellis $(TRELLIS)) $(if $(GH_SYMPHONY),-gh-symphony $(GH_SYMPHONY)) $(if $(ROWS),-rows $(ROWS)) $(if $(RUNS),-runs $(RUNS)) $(if $(SOAK),-soak $(SOAK))

# A .deb must name a maintainer. Unless one is given, it is whoever made the last commit.
release release-dry: export PACKAGE_MAINTAINER := $(or $(PACKAGE_MAINTAINER),$(shell git log -1 --format='%an <%ae>' 2>/dev/null))

# Builds every package into dist/, and publishes nothing.
release-dry: bin/goreleaser
	bin/goreleaser release --snapshot --clean

# Tries what release-dry left in dist/, and `go install` from a clone.
release-check:
	test/packages/check.sh

# Publishes the tag that is checked out. The release workflow runs it.
release: bin/goreleaser
	bin/goreleaser release --clean

# Needs tmux and chromium.
screenshots: screenshots-tui screenshots-web

screenshots-tui: $(AGENTS)
	go test -count=1 -timeout 20m ./test/e2e -run TestTerminalScreenshot -terminal-image $(CURDIR)/docs/images/terminal.png

screenshots-web: $(AGENTS)
	go test -count=1 -timeout 20m ./test/e2e -run TestDashboardShowsANight -dashboard-image $(CURDIR)/docs/images/dashboard.png

$(AGENTS): test/agents/package.json test/agents/package-lock.json
	@command -v npm >/dev/null || { echo "The tests run the real Codex and Claude Code, which takes Node.js 18 or later with npm." >&2; exit 1; }
	cd test/agents && npm ci --no-audit --no-fund
	@touch $@

# `npm ci` refuses the lock file, which lacks oh-my-opencode's optional binaries for some platforms.
$(SLOW_AGENTS): test/agents/slow/package.json test/agents/slow/package-lock.json
	@command -v npm >/dev/null || { echo "These tests run the real OpenCode and Gemini CLI, which takes Node.js 20 or later with npm." >&2; exit 1; }
	cd test/agents/slow && npm install --no-save --no-audit --no-fund --ignore-scripts && npm rebuild opencode-ai
	@touch $@

$(CONTRACTS): test/contracts/package.json test/contracts/package-lock.json
	@command -v npm >/dev/null || { echo "The tests check against GitHub's schemas, which are installed with npm." >&2; exit 1; }
	cd test/contracts && npm ci --no-audit --no-fund
	@touch $@

$(TYPESCRIPT): test/browser/package.json test/browser/package-lock.json
	@command -v npm >/dev/null || { echo "The dashboard's script is checked by TypeScript, which is installed with npm." >&2; exit 1; }
	cd test/browser && npm ci --no-audit --no-fund
	@touch $@

bin/templ: tools/go.mod tools/go.sum
	go -C tools build -o ../bin/templ github.com/a-h/templ/cmd/templ

bin/golangci-lint: tools/go.mod tools/go.sum
	go -C tools build -o ../bin/golangci-lint github.com/golangci/golangci-lint/v2/cmd/golangci-lint

# Each has a module of its own, so that its dependencies move no other tool's.
bin/actionlint: tools/actionlint/go.mod tools/actionlint/go.sum
	go -C tools/actionlint build -o ../../bin/actionlint github.com/rhysd/actionlint/cmd/actionlint

bin/goreleaser: tools/goreleaser/go.mod tools/goreleaser/go.sum
	go -C tools/goreleaser build -o ../../bin/goreleaser github.com/goreleaser/goreleaser/v2
