# What the slow tests and the benchmarks need from the registries.

GO_PROVIDER := $(TOOLS)/go-provider/pulumi-resource-kubernetes

.PHONY: slow-test-inputs

# The tests run where no registry can be reached, and a build beside them would starve the cluster.
# The Kubernetes SDK's npm install script would download the Go provider.
slow-test-inputs: cargo $(BIN)/pulumi-current $(BIN)/pulumi-language-yaml $(GO_PROVIDER)
	cd tests/languages/typescript && npm ci --ignore-scripts --no-audit --no-fund
	cd tests/languages/go && go build -buildvcs=false -o /dev/null
	cargo fetch --locked
	"$(BIN)/python" tools/dist.py --programs-only --target "$$(rustc --print host-tuple)"
	install -D target/bundled/linux-$$(go env GOARCH)/helm "$(TOOLS)/shipped/helm"
	cd tests/cert-manager && go mod download github.com/cert-manager/cert-manager

# These two go beside the pinned `pulumi`, where an engine looks for its language hosts.
engine_version = $(shell cd tests/engine && go list -m -f '{{.Version}}' github.com/pulumi/pulumi/pkg/v3)
$(BIN)/pulumi-current: tests/engine/go.mod | tools
	cd tests/engine && CGO_ENABLED=0 go build -buildvcs=false -o "$@" \
		-ldflags '-s -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$(engine_version)' \
		github.com/pulumi/pulumi/pkg/v3/cmd/pulumi

$(BIN)/pulumi-language-yaml: | tools
	CGO_ENABLED=0 GOBIN="$(BIN)" go install -ldflags -s github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml@v1.36.0

# It has a folder to itself, as the engine takes the first provider that it finds on PATH.
go_provider_module = github.com/pulumi/pulumi-kubernetes/provider/v4
$(GO_PROVIDER): tests/go-provider/go.mod tests/go-provider/main.go
	cd tests/go-provider && go mod download $(go_provider_module) && \
		install -m 644 "$$(go list -m -f '{{.Dir}}' $(go_provider_module))/cmd/pulumi-resource-kubernetes/schema.json" . && \
		CGO_ENABLED=0 go build -buildvcs=false -o "$@" \
		-ldflags '-s -X $(go_provider_module)/pkg/version.Version=4.24.1'

bench: $(GO_PROVIDER) $(BIN)/pulumi-current

ifneq ($(filter --slow,$(PYTEST)),)
test: slow-test-inputs
endif
