# The archives, and the check of the platforms that this machine cannot build for. docs/install.md describes the first.

DIST ?= dist
# A Cargo profile.
DIST_PROFILE ?= release
# One of Pulumi's platforms, such as darwin-arm64, or a Rust target. By default, this machine's platform.
TARGET ?=

.PHONY: dist check-platforms

dist: cargo
	python3 tools/dist.py --output "$(DIST)" --profile $(DIST_PROFILE) $(if $(TARGET),--target $(TARGET))

check-platforms: cargo
	tools/check-platforms "$(TOOLS)"
