# Sourced by the other scripts: system packages, the virtual environment and the build.
# CLARY_VENV and CLARY_BUILD move the two folders that this makes in the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${CLARY_VENV:-$root/.venv}
build=${CLARY_BUILD:-$root/build-scripts}

# PoCL is the device that every machine can have. It runs `ld` at each first launch.
build_packages=(g++ binutils cmake ninja-build python3 python3-dev python3-venv libfmt-dev nlohmann-json3-dev
    libxxhash-dev ocl-icd-opencl-dev opencl-headers opencl-clhpp-headers pocl-opencl-icd)
# A 32-bit compiler has no 128-bit integer.
[[ $(getconf LONG_BIT) != 32 ]] || build_packages+=(libabsl-dev)
test_packages=(doctest-dev pkg-config git)
# Some releases and processors lack some of these. The tests that need one say so and are skipped.
optional_test_packages=(oclgrind clang-15 llvm-spirv-15 libclc-15 intel-opencl-icd openmpi-bin libopenmpi-dev)

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s\n' "$*" >&2
    exit 1
}

as_root() {
    if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

has_apt() {
    command -v apt-get >/dev/null
}

missing_packages() {
    local package
    for package; do
        dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null || echo "$package"
    done
}

update_package_lists() {
    [[ -n ${lists_updated:-} ]] || as_root apt-get update -qq || say "Going on with the old package lists"
    lists_updated=1
}

install_packages() {
    if ! has_apt; then
        say "This is not Debian or Ubuntu, so install the equivalents of: $*"
        return
    fi
    local missing
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    [[ $EUID -eq 0 ]] || command -v sudo >/dev/null || die "Ask an administrator to run: apt-get install ${missing[*]}"
    say "Installing ${missing[*]}"
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_available_packages() {
    has_apt || return 0
    local package available=()
    for package in $(missing_packages "$@"); do
        update_package_lists
        if apt-get install --simulate "$package" &>/dev/null; then
            available+=("$package")
        else
            say "This distribution has no $package"
        fi
    done
    install_packages "${available[@]}"
}

find_python() {
    local candidate
    for candidate in ${PYTHON:-} python3 /usr/bin/python3 python3.{14,13,12,11}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    return 1
}

make_environment() {
    if [[ ! -x $venv/bin/pip ]]; then
        # Ubuntu 22.04 has 3.11 beside its default, 3.10.
        find_python >/dev/null || install_available_packages python3.11 python3.11-dev python3.11-venv
        local python
        python=$(find_python) || die "Clary needs Python 3.11 or later. Set PYTHON to one."
        say "Making $venv"
        "$python" -m venv "$venv"
    fi
    export PATH=$venv/bin:$PATH
    # Builds are not isolated, so that they can be incremental. pyvkfft's needs the last two.
    pip install --quiet --disable-pip-version-check scikit-build-core pybind11 setuptools wheel
}

# Installs Clary with these extras, in editable form. Further arguments are CMake definitions.
install_clary() {
    local extras=$1 definition tool settings=()
    shift
    for tool in "${CXX:-c++}" cmake ninja; do
        command -v "$tool" >/dev/null || die "Clary's build needs $tool, which is not on the path."
    done
    for definition; do settings+=("--config-settings=cmake.define.$definition"); done
    say "Building Clary in $build (some minutes, the first time)"
    VKFFT_BACKEND=opencl pip install --quiet --disable-pip-version-check --no-build-isolation \
        --editable "${root}[$extras]" "--config-settings=build-dir=$build" "${settings[@]}"
}
