#!/bin/sh
# Builds the static binaries and the Debian packages into dist/. It needs only Go.
# The version is the latest tag, or VERSION if that is set.
set -eu
cd "$(dirname "$0")/.."

commit=$(git rev-parse HEAD 2>/dev/null || echo unknown)
VERSION=${VERSION:-$(git describe --tags --match 'v[0-9]*' 2>/dev/null || echo 0.3.0)}
export VERSION="${VERSION#v}" CGO_ENABLED=0 GOARM=7
rm -rf dist
mkdir -p dist/stage

build() { # GOOS GOARCH NAME
	echo "building dist/$3"
	GOOS=$1 GOARCH=$2 go build -trimpath -o "dist/$3" \
		-ldflags "-s -X weir/internal/cli.release=$VERSION -X weir/internal/cli.commit=$commit" .
}
build linux amd64 weir-linux-amd64
build linux arm64 weir-linux-arm64
build linux arm weir-linux-armv7
build darwin amd64 weir-macos-amd64
build darwin arm64 weir-macos-arm64
build windows amd64 weir-windows-amd64.exe

for shell in bash zsh fish; do
	go run -trimpath . completion $shell >"dist/stage/weir.$shell"
done
sed -e 's|schema=config/|schema=/usr/share/weir/|; s|Copy this to config.yaml. docs/|/usr/share/doc/weir/docs/|' \
	-e 's|^# state:|state:|; s|^#   dir: weir-state.*|  dir: /var/lib/weir # as in the unit; weir watch and weir record look here|' \
	config.example.yaml >dist/stage/config.yaml
for arch in amd64 arm64 armv7; do
	cp "dist/weir-linux-$arch" dist/stage/weir
	ARCH=$(echo $arch | sed s/armv7/arm7/) go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0 \
		package --config packaging/nfpm.yaml --packager deb --target dist
done
rm -r dist/stage
