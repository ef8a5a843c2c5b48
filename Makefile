# The pinned tools go here. Several checkouts can share one folder: make TOOLS=/some/where test
export TOOLS ?= $(CURDIR)/.tools
# The tests mostly wait for the cluster, so they use more workers than there are cores.
WORKERS ?= 6
# More arguments for pytest, such as PYTEST='-k secret' or PYTEST=--slow.
PYTEST ?=
# Arguments for the benchmarks, such as BENCH=--help.
BENCH ?=

BIN := $(TOOLS)/bin
SOURCES = git ls-files --cached --others --exclude-standard

.PHONY: build tools test test-oldest lint demo bench cargo

build: cargo
	cargo build --release --locked

cargo:
	@command -v cargo >/dev/null || { echo "cargo is missing: install Rust from https://rustup.rs." >&2; exit 1; }

tools:
	@tools/install "$(TOOLS)"

test: cargo tools
	cargo test --locked
	cargo build --locked
	tools/cluster with tools/run-tests $(WORKERS) $(PYTEST)

# Lifecycle, waits, causes, replacement and a Release, on the oldest Kubernetes that is supported.
OLDEST_TESTS := create update delete dropped_fields wait_workloads wait_network causes replacement release
test-oldest:
	TEST_KUBERNETES=1.29 $(MAKE) tools
	cargo build --locked
	TEST_KUBERNETES=1.29 tools/cluster with tools/run-tests $(WORKERS) $(OLDEST_TESTS:%=tests/cluster/test_%.py)

lint: cargo tools
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	"$(BIN)/python" tools/layers.py provider
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy" $$($(SOURCES) '*.py' ':!tests' ':!examples') tests/harness
	for program in examples/*/__main__.py; do "$(BIN)/mypy" "$$program" || exit; done
	"$(BIN)/shellcheck" --external-sources $$($(SOURCES) '*.sh') $$(git grep --untracked -lE '^#!.*[ /](ba)?sh$$' -- ':!*.md' ':!*.py' ':!*.rs')
	PATH="$(BIN):$$PATH" actionlint .github/workflows/*.yml
	sed -n '/^```yaml$$/,/^```$$/{/^```/!p}' docs/guides/run-in-ci.md | PATH="$(BIN):$$PATH" actionlint -

demo: build tools
	@tools/cluster with tools/demo

bench: build tools
	@PYTHONPATH=tests tools/cluster with python -m benches $(BENCH)

-include mk/*.mk
