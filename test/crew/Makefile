# Installs what the slow tests of OMX and OMC run. They call this themselves.

PACKAGES := node_modules/.package-lock.json
AGENTS := ../agents/node_modules/.package-lock.json
SOURCE := node_modules/oh-my-codex
BUILD := node_modules/.omx-runtime
RUNTIME := $(BUILD)/target/debug/omx-runtime

# Debian's librust-*-dev packages serve in place of the crates' registry, where they are installed.
DEBIAN_CRATES := /usr/share/cargo/registry
ifneq ($(wildcard $(DEBIAN_CRATES)/fs2-*),)
CARGO_FLAGS := --offline --config 'source.crates-io.replace-with="debian"' --config 'source.debian.directory="$(DEBIAN_CRATES)"'
endif

.PHONY: install
install: $(RUNTIME)
	$(MAKE) -C ../.. $(AGENTS:../%=test/%)

# Teams need nothing that the packages' install scripts download. This keeps to the lock
# file as `npm ci` would, which refuses it for lacking ast-grep's builds for other platforms.
$(PACKAGES): package.json package-lock.json
	npm install --no-save --ignore-scripts --no-audit --no-fund
	@touch $@

# The copy leaves out the lock file and what only Windows needs, so that Debian's versions do.
$(RUNTIME): $(PACKAGES)
	@command -v cargo >/dev/null || { echo "OMX's runtime is built from its Rust source, which takes cargo." >&2; exit 1; }
	rm -rf $(BUILD) && mkdir -p $(BUILD)/crates
	cp -R $(addprefix $(SOURCE)/crates/omx-,runtime runtime-core mux) $(BUILD)/crates
	grep -Ev 'omx-(api|explore|sparkshell)' $(SOURCE)/Cargo.toml >$(BUILD)/Cargo.toml
	grep -v windows $(SOURCE)/crates/omx-runtime/Cargo.toml >$(BUILD)/crates/omx-runtime/Cargo.toml
	cd $(BUILD) && cargo build -p omx-runtime $(CARGO_FLAGS)
