# shellcheck shell=bash
# Sourced by quickstart and .ci/run.

# install_missing PACKAGE...: installs those that a Debian or Ubuntu machine lacks, and says which.
install_missing() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. If the build fails, install this system's equivalents of:"
        echo "  $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    echo "Installing the missing packages: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120)
    "${apt[@]}" update || true # one unreachable source need not stop the others
    if ! "${apt[@]}" install -y --no-install-recommends "${missing[@]}"; then
        echo "They could not be installed, so the build may fail. As root, run:" >&2
        echo "  apt-get install ${missing[*]}" >&2
        echo "docs/installation.md shows how to build without root." >&2
    fi
}
