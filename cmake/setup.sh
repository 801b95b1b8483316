# What the `run` scripts share: installing what is missing, and configuring a preset. Source it from bash.
# macOS has bash 3.2, which lacks associative arrays and `mapfile`, and under `set -u` takes an empty array for unset.
set -eo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PYTHONDONTWRITEBYTECODE=1

# read_lines NAME: appends each line of the standard input to that array.
read_lines() {
  local line
  while IFS= read -r line; do eval "$1+=(\"\$line\")"; done
}

# may_use_sudo PACKAGE...: asks, if there is a terminal to answer from.
may_use_sudo() {
  local answer
  [[ -t 0 ]] || return 0
  read -rp "constgrad: run 'sudo apt-get install $*'? [y/N] " answer && [[ $answer == [yY]* ]]
}

# try_to_install PACKAGE...: installs Debian packages, or else fails.
try_to_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  [[ $(id -u) == 0 ]] || apt=(sudo "${apt[@]}")
  [[ -z ${CONSTGRAD_NO_INSTALL:-} ]] && command -v apt-get >/dev/null && command -v "${apt[0]}" >/dev/null || return 1
  [[ ${apt[0]} != sudo ]] || may_use_sudo "$@" || return 1
  echo "constgrad: installing the missing packages: $*" >&2
  apt=(flock "$root/cmake/setup.sh" "${apt[@]}")  # builds that run side by side take turns
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# install_packages PACKAGE...: installs Debian packages, or else names them and exits.
install_packages() {
  try_to_install "$@" && return
  echo "constgrad: some packages are missing. Install them, or your system's equivalents, and run this again:" >&2
  echo "  sudo apt-get install $*" >&2
  exit 1
}

# need COMMAND[:PACKAGE]...: installs the package of each command that is not on the PATH.
need() {
  local entry missing=()
  for entry in "$@"; do
    command -v "${entry%%:*}" >/dev/null || missing+=("${entry##*:}")
  done
  [[ ${#missing[@]} == 0 ]] || install_packages "${missing[@]}"
}

# need_openmp: installs Clang's OpenMP. GCC comes with its own.
need_openmp() {
  need clang++-19:clang-19
  [[ -f $(clang++-19 -print-resource-dir)/include/omp.h ]] || install_packages libomp-19-dev
}

# need_python_modules: sets python to an interpreter that has mpmath and NumPy.
need_python_modules() {
  for python in python3 /usr/bin/python3; do  # the second is the one that Debian's packages serve
    ! "$python" -c 'import mpmath, numpy' 2>/dev/null || return 0
  done
  install_packages python3 python3-mpmath python3-numpy
}

# choose_jobs: sets CONSTGRAD_JOBS from the machine's cores and memory, unless the user has.
choose_jobs() {
  need cmake
  export CONSTGRAD_JOBS=${CONSTGRAD_JOBS:-$(cmake -P "$root/cmake/jobs.cmake")}
}

# need_compiler: leaves CXX as it is if the user set it. Otherwise the system's compiler serves, unless it is too old.
need_compiler() {
  [[ -z ${CXX:-} ]] || return 0
  need c++:g++
  c++ -std=c++20 -E -xc++ "$root/include/constgrad/core/requirements.hpp" >/dev/null 2>&1 && return
  echo "constgrad: $(c++ --version | sed 1q) is too old, so g++-12 is used" >&2
  need g++-12
  export CXX=g++-12
}

# configure PRESET DIRECTORY [CMAKE-ARGUMENT...]: configures in silence, and installs the libraries that CMake misses.
configure() {
  local preset=$1 directory=$2 output packages
  shift 2
  need cmake ninja:ninja-build
  choose_jobs
  need_compiler
  [[ ! $preset =~ ^(clang|sanitized|races|fast-math|libcxx)$ ]] || need clang++-19:clang-19
  local command=(cmake -S "$root" --preset "$preset" -B "$directory" "$@")
  # Given on every call, so that a folder never keeps the setting of whoever used it last.
  command+=("-DCONSTGRAD_WERROR=${CONSTGRAD_WERROR:-OFF}")
  rm -f "$directory/missing-packages.txt"
  output=$("${command[@]}" 2>&1) && return
  if [[ -f $directory/missing-packages.txt ]]; then
    read -ra packages <"$directory/missing-packages.txt"
    install_packages "${packages[@]}"
    output=$("${command[@]}" 2>&1) && return
  fi
  echo "$output" >&2
  exit 1
}

# install_solvers DIRECTORY [REGEX]: installs the solvers that the configured files need, or those that match. The
# library works without them, so one that cannot be had is only skipped, unless CONSTGRAD_REQUIRE_SOLVERS is set.
install_solvers() {
  local packages=() install=try_to_install
  [[ -z ${CONSTGRAD_REQUIRE_SOLVERS:-} ]] || install=install_packages
  read_lines packages < <(grep -sE "${2:-.}" "$1/missing-solvers.txt" | cut -f1 | sort -u)
  [[ ${#packages[@]} != 0 ]] && $install "${packages[@]}" || return 0
  cmake "$1" >/dev/null
  [[ -z ${CONSTGRAD_REQUIRE_SOLVERS:-} ]] || ! report_skipped "$@" | grep .
}

# report_skipped DIRECTORY [REGEX]: names each file that is left out because its solver is missing.
report_skipped() {
  [[ ! -f $1/missing-solvers.txt ]] ||
    awk -F'\t' -v wanted="${2:-.}" '$0 ~ wanted { print "SKIPPED " $2 ": it needs " $3 " (Debian: " $1 ")" }' \
      "$1/missing-solvers.txt"
}

# find_compiler PRESET [CMAKE-ARGUMENT...]: sets compiler_file to the preset's compiler.txt, with no need for Catch2.
find_compiler() {
  need python3
  configure "$1" "$root/build/compiler/$1" -DCONSTGRAD_BUILD_TESTS=OFF -DCONSTGRAD_DESCRIBE_TOOLCHAIN=ON "${@:2}"
  compiler_file=$root/build/compiler/$1/compiler.txt
}

# need_solvers PRESET: installs every solver that the preset's compiler misses, after find_compiler.
need_solvers() {
  local packages=() directory=$root/build/compiler/$1
  read_lines packages < <(awk -F'\t' '$3 == "missing" { print $1 }' "$directory/solvers.txt")
  [[ ${#packages[@]} == 0 ]] || { install_packages "${packages[@]}" && cmake "$directory" >/dev/null; }
}

# Prints the comment at the top of the running script, and exits, if the argument asks for help.
help_if_asked() {
  [[ ${1:-} == -h || ${1:-} == --help ]] || return 0
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
  exit 0
}
