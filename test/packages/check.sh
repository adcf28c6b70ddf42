#!/usr/bin/env bash
# Tries each way of installing Podium as its user would: outside the checkout, with an empty home, and not as root.
# It takes the packages that `make release-dry` left in dist/, and installs the last commit from a clone.
set -euo pipefail
cd "$(dirname "$0")/../.."

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

[ -f dist/metadata.json ] || fail "there are no packages in dist/; run: make release-dry"
version=$(sed 's/.*"version":"\([^"]*\)".*/\1/' dist/metadata.json)
system=$(go env GOHOSTOS)_$(go env GOHOSTARCH)

scratch=$(mktemp -d)
server=
trap '[ -z "$server" ] || { kill "$server"; wait "$server"; } || true; rm -rf "$scratch"' EXIT
chmod 755 "$scratch"

# try NAME BINARY VERSION runs the demo, and then reads its dashboard as a browser would. VERSION is a glob.
try() {
	local name=$1 podium=$2 want=$3 home=$scratch/$1-home
	mkdir "$home"
	local user=(env -i "HOME=$home" "TMPDIR=$home" PATH=/usr/local/bin:/usr/bin:/bin)
	if [ "$(id -u)" = 0 ]; then
		chown 65534:65534 "$home"
		user=(setpriv --reuid 65534 --regid 65534 --clear-groups "${user[@]}")
	fi
	pushd "$home" >/dev/null

	local said
	said=$("${user[@]}" "$podium" --version)
	[[ $said == "podium version "$want ]] || fail "$name: --version says '$said', and not $want"

	"${user[@]}" "$podium" demo --dir demo >demo.log 2>&1 || fail "$name: the demo failed: $(cat demo.log)"
	"${user[@]}" "$podium" --project-dir demo approve POD-1 >>demo.log 2>&1 || fail "$name: the demo's work did not land: $(cat demo.log)"
	[ -f demo/lib/trim.sh ] || fail "$name: the landed file is not in the checkout"

	mkfifo said
	"${user[@]}" "$podium" --project-dir demo serve-web --port 0 >said 2>&1 &
	server=$!
	exec 3<said
	local label link
	read -r -t 60 -u 3 label link && [ "$label" = Dashboard: ] || fail "$name: serve-web printed no link: ${label-} ${link-}"
	local browse=(curl --fail --silent --show-error --location --noproxy '*' --cookie cookies --cookie-jar cookies)
	"${browse[@]}" --output page.html "$link"
	grep -q 'Add word_count' page.html || fail "$name: the dashboard does not show the demo's issues"
	local assets asset
	assets=$(grep -oE '"/[^"]+\.(css|js)[^"]*"' page.html | tr -d '"') || fail "$name: the page has no script or styles"
	for asset in $assets; do
		"${browse[@]}" --output asset "$(cut -d/ -f1-3 <<<"$link")$asset"
		[ -s asset ] || fail "$name: $asset is empty"
	done
	kill "$server"
	wait "$server" || fail "$name: serve-web ended badly: $(cat <&3)"
	server=
	exec 3<&-

	popd >/dev/null
	echo "ok: $name, $said, as user $("${user[@]}" id -u)"
}

has() {
	local file
	for file in "${@:2}"; do
		[ -s "$1/$file" ] || fail "$1 lacks $file"
	done
}

(cd dist && shasum -a 256 --check --quiet checksums.txt) || fail "a checksum is wrong"
for target in {linux,darwin}_{amd64,arm64}; do
	sum=$(grep "_$target.tar.gz$" dist/checksums.txt) || fail "there is no archive for $target"
	grep -q "sha256 \"${sum%% *}\"" dist/homebrew/Formula/podium.rb || fail "the formula lacks the archive for $target"
done

archive=podium_${version}_$system
tar -C "$scratch" -xzf "dist/$archive.tar.gz"
has "$scratch/$archive" man/podium.1.gz man/podium-board-create.1.gz completions/{podium.bash,_podium,podium.fish} docs/getting-started.md
try archive "$scratch/$archive/podium" "v$version"

if command -v dpkg-deb >/dev/null; then
	dpkg-deb --extract "dist/$archive.deb" "$scratch/deb"
	has "$scratch/deb/usr/share" man/man1/podium.1.gz bash-completion/completions/podium zsh/vendor-completions/_podium fish/vendor_completions.d/podium.fish doc/podium/README.md
	try deb "$scratch/deb/usr/bin/podium" "v$version"
else
	echo "skipped: the .deb, since there is no dpkg-deb"
fi

git clone --quiet "file://$PWD" "$scratch/clone"
# auto is Go's default. Naming it overrides a GOFLAGS that would leave the version out.
GOBIN=$scratch/go go -C "$scratch/clone" install -buildvcs=auto ./cmd/podium
rm -rf "$scratch/clone"
try go-install "$scratch/go/podium" "$(git describe --tags --exact-match --match 'v*' 2>/dev/null || echo "v*-$(git rev-parse HEAD | cut -c1-12)")"
