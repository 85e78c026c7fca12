# shellcheck shell=bash disable=SC2034
# Sourced by quickstart and .ci/run.

build_packages=(gcc libc6-dev make cmake pkg-config libopenmpi-dev openmpi-bin ocl-icd-opencl-dev
    pocl-opencl-icd libhdf5-dev libjansson-dev liblapacke-dev libvkfft-dev zlib1g-dev libmatio-dev libzip-dev
    libscalapack-openmpi-dev)
test_packages=(libcmocka-dev python3-pytest python3-pytest-xdist python3-numpy python3-scipy python3-h5py
    python3-pandas python3-xarray python3-mpi4py python3-pip python3-venv
    ccache dpkg-dev file gfortran git groff-base scalapack-mpi-test)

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
