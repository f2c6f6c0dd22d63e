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

# need_packages COMMAND:PACKAGE... installs each PACKAGE whose COMMAND is missing, and says so.
need_packages() {
	local pair missing=()
	for pair in "$@"; do
		# Debian keeps sbin off an ordinary user's PATH.
		PATH=$PATH:/usr/sbin:/sbin command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
	done
	((${#missing[@]} > 0)) || return 0

	if ! command -v apt-get >/dev/null; then
		echo "Missing packages (by their Debian names): ${missing[*]}. Install them and try again." >&2
		return 1
	fi
	echo "Installing missing packages with apt-get: ${missing[*]}" >&2
	as_root apt-get update -qq >&2 &&
		as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}
