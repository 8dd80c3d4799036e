# Shared by the scripts in this folder. Source it; do not run it.

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# Downloads live outside the checkout, so that clones share them.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/weir

GOTOOLCHAIN=$("$scripts/go-toolchain")
export GOTOOLCHAIN

say() { echo "${0##*/}: $*" >&2; }

die() {
	say "$@"
	exit 1
}

# need COMMAND PACKAGE installs a Debian package unless COMMAND is on the PATH.
need() {
	command -v "$1" >/dev/null && return
	command -v apt-get >/dev/null || die "$1 is not on the PATH; install it (Debian calls it $2)"
	say "installing $2"
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
	[[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
	"${apt[@]}" update >&2
	"${apt[@]}" install -y --no-install-recommends "$2" >&2
}

# cached NAME COMMAND… runs COMMAND… FOLDER to fill $cache/NAME, unless that
# exists. An interrupted download never passes for a finished one.
cached() {
	local folder=$cache/$1 partial
	[[ -d $folder ]] && return
	say "installing $1 in $cache"
	mkdir -p "$cache"
	partial=$(mktemp -d "$folder.partial.XXXXXX")
	"${@:2}" "$partial" >&2
	[[ -d $folder ]] || mv "$partial" "$folder"
	rm -rf "$partial"
}
