# Installs Pulumi, its provider and its language hosts: as released, or else compiled.
# shellcheck shell=bash

CLI_VERSION=3.277.0 PROVIDER_VERSION=4.32.0

# PULUMI_MIRROR names a server that has the releases' files in one directory.
download_cli() {
	local from=${PULUMI_MIRROR:-https://github.com/pulumi/pulumi/releases/download/v$CLI_VERSION} archive
	archive=pulumi-v$CLI_VERSION-$(go env GOOS)-$(go env GOARCH | sed s/amd64/x64/).tar.gz
	cd "$LAB/src" || return
	curl -fsSL --connect-timeout 10 -O "$from/$archive" -O "$from/pulumi-$CLI_VERSION-checksums.txt"
	grep " $archive\$" "pulumi-$CLI_VERSION-checksums.txt" | shasum -a 256 -c
	tar -xzf "$archive" --strip-components 1 -C "$LAB/bin"
	rm "$archive"
}

download_provider() {
	local plugin=$LAB/src/home/plugins/resource-kubernetes-v$PROVIDER_VERSION
	PULUMI_HOME=$LAB/src/home PULUMI_SKIP_UPDATE_CHECK=true \
		command pulumi plugin install resource kubernetes $PROVIDER_VERSION ${PULUMI_MIRROR:+--server "$PULUMI_MIRROR"}
	mv "$plugin/pulumi-resource-kubernetes" "$LAB/bin/"
	rm -r "$LAB/src/home"
}

# These programs' own go.mod files hold replace lines, which `go install` refuses. So each is built
# in a module that starts from ours, and what it compiles is in the cache for the others.
in_module() {
	rm -rf "${LAB:?}/src/$1" && mkdir "$LAB/src/$1" && cd "$LAB/src/$1" || return
	cp "$HERE"/../../go.{mod,sum} .
	go mod edit -module "$1"
}

# build OUTPUT PACKAGE [FLAG...]: the compiler takes more memory and less time with a lazier collector.
build() { GOGC=300 go build -mod=mod -o "$1" -ldflags '-s -w' "${@:3}" "$2"; }

# copy_module MODULE VERSION: builds against a copy in ./copy, which can be edited.
copy_module() {
	go mod download "$1@$2"
	cp -r --no-preserve=mode "$(go list -m -f '{{.Dir}}' "$1@$2")" copy
	go mod edit -replace "$1=./copy"
}

# The CLI and the provider have 850 packages in common. The provider is older than the Pulumi and the
# Kubernetes libraries that it is built against, so it needs newer helpers, and two of its lines changed.
in_engine_module() {
	local provider=github.com/pulumi/pulumi-kubernetes/provider/v4 version=v4.0.0-20260115033456-f47bc2d6f199
	in_module engine
	copy_module $provider $version
	sed -i 's,structured-merge-diff/v4,structured-merge-diff/v6,' copy/pkg/await/await.go
	sed -i 's,Provider: pschema,Provider: \&pschema,' copy/pkg/gen/schema.go
	go get github.com/pulumi/pulumi/pkg/v3/cmd/pulumi@v$CLI_VERSION $provider@$version helm.sh/helm/v3@v3.22.2 \
		"k8s.io/kubectl@$(go list -m -f '{{.Version}}' k8s.io/api)" github.com/fluxcd/pkg/ssa@v0.78.0 github.com/theory/jsonpath@v0.12.3
}

build_cli() {
	in_engine_module
	build "$LAB/bin/" github.com/pulumi/pulumi/pkg/v3/cmd/pulumi \
		-ldflags "-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v$CLI_VERSION"
}

# Half of the compiler's time would go into optimizing the SDK's generated types, which only Helm charts use.
build_provider() {
	in_engine_module
	cp "$HERE/provider.go.txt" main.go
	cp copy/cmd/pulumi-resource-kubernetes/schema.json .
	build "$LAB/bin/pulumi-resource-kubernetes" . -gcflags 'github.com/pulumi/pulumi-kubernetes/sdk/...=-N -l -dwarf=false'
}

# Later releases keep the hosts for Go and Node in modules that cannot be built as a dependency.
in_host_module() {
	in_module host
	copy_module github.com/pulumi/pulumi/sdk/v3 v3.52.0
	sed -i 's,github.com/tweekmonster/luser,os/user,' copy/go/common/{workspace,tools}/paths.go
	go get github.com/cheggaaa/pb@v1.0.29 github.com/go-git/go-git/v5@v5.19.4
}

build_language_host() {
	in_host_module
	build "$LAB/bin/go-host" github.com/pulumi/pulumi/sdk/v3/go/pulumi-language-go
	cp "$HERE/language-host" "$LAB/bin/pulumi-language-go"
}

# has_host LANGUAGE: the CLI looks on the path, and beside itself.
has_host() { type -P "pulumi-language-$1" >/dev/null || [ -x "$(dirname "$(readlink -f "$(type -P pulumi)")")/pulumi-language-$1" ]; }

# The provider is installed even beside the user's own pulumi: inside the lab nothing can be downloaded.
pulumi() {
	type -P pulumi >/dev/null || attempt "the released Pulumi CLI" download_cli
	type -P pulumi >/dev/null || step "the Pulumi CLI (compiling, 4 to 9 minutes on two cores)" build_cli
	has_host go || step "Pulumi's Go host" build_language_host
	type -P pulumi-resource-kubernetes >/dev/null || attempt "the released Kubernetes provider" download_provider
	type -P pulumi-resource-kubernetes >/dev/null || step "the Kubernetes provider (compiling, 5 to 12 minutes on two cores)" build_provider
}

# It does not compile against the CLI's Pulumi.
build_yaml_host() {
	local host=github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml
	in_module yaml
	go get $host@v1.36.0 github.com/pulumi/pulumi/{pkg,sdk}/v3@v3.246.0
	build "$LAB/bin/" $host
}

yaml() {
	pulumi
	has_host yaml || step "Pulumi's YAML host (compiling)" build_yaml_host
}

build_node_tools() {
	in_host_module
	build "$LAB/node/bin/" github.com/pulumi/pulumi/sdk/v3/nodejs/cmd/pulumi-language-nodejs
	cp "$HERE/../../examples/typescript/package.json" "$LAB/node"
	PATH=$LAB/node/bin:$PATH npm install --prefix "$LAB/node" --no-audit --no-fund
}

# The hosts for Node and Python are too old to generate the SDKs that users get.
build_sdk_writer() {
	in_engine_module
	cp "$HERE/write-sdk.go.txt" main.go
	build "$LAB/bin/write-sdk" .
}

# conda-forge has the host but not the library, which is in the SDK's Go module.
copy_python_sdk() {
	cp -r --no-preserve=mode "$(go list -C "$HERE" -m -f '{{.Dir}}' github.com/pulumi/pulumi/sdk/v3)/python/lib/pulumi" "$LAB/python/lib/python3.11/site-packages/"
}

# These stay off PATH: Python's directory has an older pulumi in it.
languages() {
	from_conda python pulumi-language-python pulumi-core=3.125 pulumi-sdk-python=3.125 python=3.11 mypy \
		grpcio 'protobuf<7' dill semver pyyaml debugpy packaging opentelemetry-sdk
	[ -d "$LAB/python/lib/python3.11/site-packages/pulumi" ] || step "Pulumi's Python SDK" copy_python_sdk
	from_conda node node 'nodejs>=22'
	[ -d "$LAB/node/node_modules" ] || step "Pulumi's Node host and SDK" build_node_tools
	[ -x "$LAB/bin/write-sdk" ] || step "Pulumi's SDK generators" build_sdk_writer
}

build_krew() { GOBIN=$LAB/release/bin go install -ldflags '-s -w' sigs.k8s.io/krew/cmd/krew@v0.4.3; }

release() {
	from_conda release goreleaser goreleaser=2.11
	[ -x "$LAB/release/bin/krew" ] || step krew build_krew
	# Pulumi tidies a plugin that it has cloned, and inside the lab nothing can be downloaded.
	(cd "$HERE" && go mod tidy -diff) || die "run go mod tidy"
}
