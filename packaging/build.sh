#!/bin/sh
# Builds the static binaries and the Debian packages into dist/. It needs only Go.
# The version is VERSION, or else the latest tag. Commits after that add +N.gHASH, which Debian sorts above it.
set -eu
cd "$(dirname "$0")/.."

commit=$(git rev-parse HEAD 2>/dev/null || echo unknown)
described=$(git describe --tags --match 'v[0-9]*' 2>/dev/null || echo 0.3.0)
VERSION=${VERSION:-$(echo "$described" | sed -E 's/-([0-9]+)-(g[0-9a-f]+)$/+\1.\2/')}
export VERSION="${VERSION#v}" CGO_ENABLED=0
rm -rf dist
mkdir -p dist/stage

build() { # GOOS GOARCH NAME [GOARM]
	echo "building dist/$3"
	GOOS=$1 GOARCH=$2 GOARM=${4:-} go build -trimpath -o "dist/$3" \
		-ldflags "-s -X weir/internal/cli.release=$VERSION -X weir/internal/cli.commit=$commit" .
}
build linux amd64 weir-linux-amd64
build linux arm64 weir-linux-arm64
build linux arm weir-linux-armv6 6
build linux arm weir-linux-armv7 7
build darwin amd64 weir-macos-amd64
build darwin arm64 weir-macos-arm64
build windows amd64 weir-windows-amd64.exe

for shell in bash zsh fish; do
	go run -trimpath . completion $shell >"dist/stage/weir.$shell"
done
# Any change to this text makes dpkg ask each user who has edited it.
sed -e 's|schema=config/|schema=/usr/share/weir/|; s|Copy this to config.yaml. docs/|/usr/share/doc/weir/docs/|' \
	-e 's|^# state:|state:|; s|^#   dir: weir-state.*|  dir: /var/lib/weir # as in the unit; weir watch and weir record look here|' \
	config.example.yaml >dist/stage/config.yaml
# By armhf, Raspberry Pi OS means ARMv6, which runs on Debian's armhf too.
for arch in amd64 arm64 armv6; do
	cp "dist/weir-linux-$arch" dist/stage/weir
	ARCH=$(echo $arch | sed s/armv6/arm6/) go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0 \
		package --config packaging/nfpm.yaml --packager deb --target dist
done
rm -r dist/stage
