# shellcheck shell=bash
# Sourced by the other scripts to install the system packages that they lack.

# as_root COMMAND... runs a command as root, through sudo unless we are root already.
as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		echo "'$*' needs root and sudo is not installed: run this as root" >&2
		return 1
	fi
}

# need_apt PACKAGE... fails where apt-get is not there to fetch them, and leaves them to the user.
need_apt() {
	command -v apt-get >/dev/null && return
	echo "Missing packages (by their Debian names): $*. Install them and try again." >&2
	return 1
}

# need_packages COMMAND:PACKAGE... installs each PACKAGE whose COMMAND is missing, and says so.
need_packages() {
	local pair missing=()
	for pair in "$@"; do
		# Debian keeps sbin off an ordinary user's PATH.
		PATH=$PATH:/usr/sbin:/sbin command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
	done
	((${#missing[@]} > 0)) || return 0

	need_apt "${missing[@]}" || return
	echo "Installing missing packages with apt-get: ${missing[*]}" >&2
	as_root apt-get update -qq >&2 &&
		as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
			-o Dpkg::Use-Pty=0 "${missing[@]}" >/dev/null
}

# need_servers puts Redis and Prometheus on the PATH. Their packages would start them at once
# and at every boot, so those that are missing go into the user's cache instead.
need_servers() {
	local servers=${XDG_CACHE_HOME:-$HOME/.cache}/weir/servers
	PATH=$PATH:$servers/usr/bin
	mkdir -p "$servers/usr/bin"

	# Debian's redis-server is a link to this program, which goes by the name that it is called.
	if ! command -v redis-server >/dev/null; then
		need_packages redis-check-rdb:redis-tools
		ln -sf "$(command -v redis-check-rdb)" "$servers/usr/bin/redis-server"
	fi
	# promtool comes with prometheus in Debian 12, and has a package of its own in later releases.
	command -v prometheus >/dev/null || unpack prometheus "$servers"
	command -v promtool >/dev/null || unpack promtool "$servers"
}

# unpack PACKAGE DIRECTORY puts a package's files there, and runs none of its scripts.
unpack() (
	need_apt "$1"
	echo "Unpacking $1 into $2, without installing it" >&2
	cd "$2" || exit
	as_root apt-get update -qq >&2
	apt-get download -qq "$1" >&2
	dpkg-deb --extract "$1"_*.deb .
	rm "$1"_*.deb
)
