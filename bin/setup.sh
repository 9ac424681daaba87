# shellcheck shell=bash
# Sourced by the other scripts: finds what is missing, says so, and installs it with apt.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
cluster_tools=$root/.tools/cluster
engine_tools=$root/.tools/engines
packages=()
# shellcheck source=bin/gvisor.sh
source "$root/bin/gvisor.sh"

say() { printf '%s\n' "$*" >&2; }

die() {
  say "cordon: $*"
  exit 125
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "installing needs root, and there is no sudo. Run this script once as root."
  fi
}

# Sets JAVA_HOME to a JDK 17 or newer, or fails.
find_jdk() {
  local on_path home
  on_path=$(readlink -f "$(command -v javac || true)" 2>/dev/null || true)
  for home in "${JAVA_HOME:-}" "${on_path%/bin/javac}" /usr/lib/jvm/* \
    {,"${HOME:-}"}/Library/Java/JavaVirtualMachines/*/Contents/Home; do
    if [ -x "$home/bin/javac" ] &&
      grep -Eqs '^JAVA_VERSION="(1[7-9]|[2-9][0-9])' "$home/release"; then
      export JAVA_HOME=$home
      return 0
    fi
  done
  return 1
}

candidate() { LC_ALL=C apt-cache policy "$1" | awk '$1 == "Candidate:" && $2 != "(none)" { print $2 }'; }

# A sandbox sees only /usr, so a program elsewhere on the PATH does not count.
need_program() { [ -x "/usr/bin/$1" ] || [ -x "/usr/local/bin/$1" ] || packages+=("${2:-$1}"); }

need_python_module() {
  /usr/bin/python3 -I -c 'import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1]))' \
    "$1" 2>/dev/null || packages+=("${2:-python3-$1}")
}

need_basics() {
  need_program python3
  need_program curl
  need_program unshare util-linux
  need_program mount
  [ -s /etc/ssl/certs/ca-certificates.crt ] || packages+=(ca-certificates)
  need_python_module pip
  need_python_module pandas
  need_python_module matplotlib
  need_python_module requests
  find_jdk || packages+=(jdk)
}

apt_update() {
  # One unreachable source of someone else's is no reason to stop.
  as_root apt-get update -qq >&2 || say "apt could not read every source. Going on with the rest."
}

apt_install() {
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

add_source() {
  say "Adding /etc/apt/sources.list.d/$1.list, since this system's own packages are too old."
  printf '%s\n' "$2" | as_root tee "/etc/apt/sources.list.d/$1.list" >/dev/null
  apt_update
}

# shellcheck disable=SC2016 # $(...) is apt's own syntax here.
apt_sources() { apt-get indextargets --format '$(REPO_URI) $(RELEASE)'; }

# Adds Debian 12's backports from the mirror in use, or fails on any other system.
add_backports() {
  local mirror
  mirror=$(apt_sources | awk '$2 == "bookworm" && /debian/ && !found++ { print $1 }')
  [ -n "$mirror" ] || return 1
  [[ $(apt_sources) == *" bookworm-backports"* ]] ||
    add_source bookworm-backports "deb $mirror bookworm-backports main"
}

install_missing() {
  local index
  mapfile -t packages < <(printf '%s\n' "${packages[@]}" | awk 'NF && !seen[$0]++')
  [ "$(uname -s)" = Linux ] || die "gVisor runs on Linux only. Use a Linux virtual machine."
  [ ${#packages[@]} -gt 0 ] || return 0
  command -v apt-get >/dev/null || die "this system has no apt. Please install: ${packages[*]}"
  say "Installing with apt: ${packages[*]}"
  apt_update
  for index in "${!packages[@]}"; do
    if [ "${packages[index]}" = jdk ]; then
      packages[index]=default-jdk-headless
      [ -z "$(candidate openjdk-17-jdk-headless)" ] || packages[index]=openjdk-17-jdk-headless
    fi
  done
  apt_install "${packages[@]}"
  packages=()
  find_jdk || die "no JDK 17 or newer could be installed. Install one and set JAVA_HOME."
}

has_cluster() { cmp -s "$root/config/cluster-tools.txt" "$cluster_tools/cluster-tools.txt"; }

# Prints what keeps bin/with-cluster from working here, if anything does.
cluster_obstacle() {
  if [ "$(id -u)" != 0 ]; then
    echo "needs root"
  elif ! has_cluster && ! command -v micromamba >/dev/null; then
    echo "needs micromamba on the PATH, to install Kubernetes"
  elif ! has_cluster && ! command -v apt-get >/dev/null; then
    echo "needs apt, to fetch containerd"
  fi
}

# Unpacks Debian packages into a folder: unpack_packages FOLDER PACKAGE...
# Installing them would start services, and could displace the user's own Docker.
unpack_packages() {
  apt_update
  (
    folder=$(mktemp -d) && trap 'rm -rf "$folder"' EXIT && cd "$folder" && mkdir -p "$1" &&
      apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${@:2}" &&
      printf '%s\0' ./*.deb | xargs -0 -I{} dpkg-deb -x {} "$1"
  ) || die "cannot fetch ${*:2}."
}

need_rig() {
  need_basics
  need_program setpriv util-linux
  PATH=$PATH:/usr/sbin command -v ip >/dev/null || packages+=(iproute2)
}

install_engines() {
  local debian packages=()
  need_rig
  need_program gcc build-essential
  need_program node nodejs
  install_missing
  ! cmp -s "$root/config/engine-tools.txt" "$engine_tools/engine-tools.txt" || return 0
  mapfile -t debian < <(grep -v '^#' "$root/config/engine-tools.txt")
  say "Unpacking with apt, into .tools/engines: ${debian[*]}"
  rm -rf "$engine_tools"
  unpack_packages "$engine_tools" "${debian[@]}"
  cp "$root/config/engine-tools.txt" "$engine_tools"
}

install_cluster() {
  local conda debian packages=()
  need_rig
  need_program openssl
  install_missing
  ! has_cluster || return 0
  mapfile -t conda < <(awk '$1 == "conda-forge" { print $2 }' "$root/config/cluster-tools.txt")
  mapfile -t debian < <(awk '$1 == "apt" { print $2 }' "$root/config/cluster-tools.txt")
  say "Installing into .tools/cluster, from conda-forge: ${conda[*]}; from apt: ${debian[*]}"
  rm -rf "$cluster_tools"
  mkdir -p "$cluster_tools/fetched"
  MAMBA_REGISTER_ENVS=false micromamba create -y -q --root-prefix "$cluster_tools/fetched/mamba" \
    -p "$cluster_tools/conda" --override-channels -c conda-forge "${conda[@]}" >&2
  unpack_packages "$cluster_tools/debian" "${debian[@]}"
  rm -rf "$cluster_tools/fetched"
  cp "$root/config/cluster-tools.txt" "$cluster_tools"
}

# Installs what config/NAME-tools.txt lists into .tools/NAME: install_server NAME
install_server() {
  local list=$root/config/$1-tools.txt into=$root/.tools/$1 packages=()
  need_rig
  install_missing
  ! cmp -s "$list" "$into/$1-tools.txt" || return 0
  command -v micromamba >/dev/null || return 1
  say "Installing into .tools/$1: $(awk '!/^#/ { print $2 }' "$list" | xargs)"
  rm -rf "$into"
  awk '$1 == "conda-forge" { print $2 }' "$list" | MAMBA_REGISTER_ENVS=false xargs micromamba create -y -q \
    --root-prefix "$into/fetched" -p "$into/conda" --override-channels -c conda-forge >&2 ||
    die "cannot install the server that config/$1-tools.txt lists."
  awk '$1 == "pip" { print $2 }' "$list" | xargs -r "$root/.tools/bin/pip" install -q --target "$into/python" ||
    die "cannot install the client that config/$1-tools.txt lists."
  rm -rf "$into/fetched"
  cp "$list" "$into"
}

# Takes one program out of its Debian package: unpack_program PACKAGE[/SUITE] FOLDER.
# Installing it would start a service, or put it on the PATH.
unpack_program() {
  local name=${1%/*} into=$2
  [ ! -x "$into/$name" ] || return 0
  say "Unpacking with apt, into .tools: $1"
  [ -n "$(candidate "$name")" ] || apt_update
  (
    folder=$(mktemp -d) && trap 'rm -rf "$folder"' EXIT && cd "$folder" &&
      apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$1" && dpkg-deb -x ./*.deb . &&
      install -D "usr/bin/$name" "$into/$name"
  ) || die "cannot fetch $1."
}

# Installs all that the tests on gVisor need, and chooses a current gVisor for them.
install_test_tools() {
  need_basics
  need_program git
  need_program openssl
  need_program gpg gnupg
  need_program node nodejs
  need_program npm
  need_program gcc build-essential
  need_program make
  need_program mvn maven
  need_program ps procps
  need_program chromium
  need_program Xvfb xvfb
  need_program jwm
  need_program xdotool
  need_program x11vnc
  need_program websockify
  need_program l3afpad
  [ -e /usr/share/novnc/vnc.html ] || packages+=(novnc)
  need_python_module PIL python3-pil
  need_python_module Xlib python3-xlib
  need_program script bsdutils
  need_program bzip2
  need_program setpriv util-linux
  need_program javac jdk
  need_python_module ensurepip python3-venv
  need_python_module grpc python3-grpcio
  need_python_module h2
  need_python_module httpx
  [ -x /usr/sbin/mkfs.ext4 ] || [ -x /sbin/mkfs.ext4 ] || packages+=(e2fsprogs)
  PATH=$PATH:/usr/sbin command -v ip >/dev/null || packages+=(iproute2)
  [ -e /usr/share/zoneinfo/Etc/UTC ] || packages+=(tzdata)
  command -v shellcheck >/dev/null || packages+=(shellcheck)
  install_missing
  use_current_gvisor
  unpack_program docker-registry "$root/.tools/bin"
  [ -d "$root/.tools/roots/usr/share/doc/musl" ] ||
    unpack_packages "$root/.tools/roots" busybox-static musl

  if ! cmp -s "$root"/{config,.tools}/python-tools.txt; then
    say "Installing with pip, into .tools: $(xargs <"$root/config/python-tools.txt")"
    rm -rf "$root/.tools/lib"
    /usr/bin/python3 -m venv "$root/.tools"
    "$root/.tools/bin/pip" install -q -r "$root/config/python-tools.txt"
    cp "$root"/{config,.tools}/python-tools.txt
  fi
  if ! cmp -s "$root"/{config,.tools}/notebook-libraries.txt; then
    say "Installing into .tools/notebook: config/notebook-libraries.txt and a Japanese font"
    rm -rf "$root/.tools/notebook"
    "$root/.tools/bin/pip" install -q --no-deps --target "$root/.tools/notebook" \
      -r "$root/config/notebook-libraries.txt"
    unpack_packages "$root/.tools/notebook" fonts-vlgothic
    cp "$root"/{config,.tools}/notebook-libraries.txt
  fi
  if ! cmp -s "$root"/{config,.tools}/node-tools.txt; then
    say "Installing with npm, into .tools: $(xargs <"$root/config/node-tools.txt")"
    xargs npm install --prefix "$root/.tools" --loglevel error --no-save --no-audit --no-fund \
      --ignore-scripts <"$root/config/node-tools.txt"
    cp "$root"/{config,.tools}/node-tools.txt
  fi
}

# Installs QEMU, and prepares a guest's kernel in .tools. It fails where there is none to be had.
install_microvm() {
  local packages=() script=$root/sandbox-microvm/src/main/python/microvm/prepare.py
  [ "$(uname -m)" = x86_64 ] && grep -qx ID=debian /etc/os-release || return 1
  need_program qemu-system-x86_64 qemu-system-x86
  install_missing
  export CORDON_KERNEL=$root/.tools/kernel
  [ ! "$CORDON_KERNEL/v1/current" -nt "$script" ] || return 0
  apt_update
  say "Preparing the microVM's kernel, in .tools/kernel"
  # What "cordon prepare" runs, which would first need a build.
  (umask 077 && mkdir -p "$CORDON_KERNEL/v1" && /usr/bin/python3 -I "$script" "$CORDON_KERNEL/v1") ||
    die "cannot prepare the microVM's kernel."
}

# Runs some of the tests, whatever their tags: run_tests MODULE TESTS [MAVEN OPTION...]
run_tests() {
  local reports=$root/$1/target/surefire-reports
  rm -rf "$reports"
  (cd "$root" && ./mvnw -B -ntp -pl "$1" -am test -Dtest="$2" -DexcludedGroups= \
    -Dsurefire.failIfNoSpecifiedTests=false "${@:3}") || return
  require_matches "$reports" "$2"
}

# Surefire is content if one pattern of several matches: require_matches REPORTS TESTS
require_matches() {
  local ran patterns pattern methods method test
  # A contract's tests are named after its parts, and their report after the class that extends it.
  mapfile -t ran < <(sed -n -e 's/^<testsuite [^>]* name="\([^"]*\)".*/.\1#/p' \
    -e 's/^ *<testcase name="\([^"(]*\)[^"]*" classname="\([^"]*\)".*/.\2#\1/p' "$1"/*.xml)
  IFS=, read -ra patterns <<<"${2//\//.}"
  for pattern in "${patterns[@]}"; do
    [[ $pattern == *#* ]] || pattern+='#*'
    IFS=+ read -ra methods <<<"${pattern#*#}"
    for method in "${methods[@]}"; do
      for test in "${ran[@]}"; do
        [[ $test != *.${pattern%#*}#$method ]] || continue 2
      done
      die "no test matches ${pattern%#*}#$method."
    done
  done
}

is_built() {
  [ -e "$root/$1/target/built" ] && [ -z "$(find "$root"/pom.xml "$root"/{,integrations/}*/pom.xml \
    "$root"/{,integrations/}*/src/main -newer "$root/$1/target/built" -print -quit)" ]
}

# Builds a module and those that it needs, unless nothing has changed. Leaves stdin and stdout alone.
build() {
  is_built "$1" || (
    cd "$root" || exit
    # macOS has no flock.
    ! command -v flock >/dev/null || flock 9 || exit
    # Another caller may have built it while this one waited for the lock.
    is_built "$1" && exit
    say "Building $1. The first time, Maven fetches its libraries."
    rm -rf "$1/target/lib"
    ./mvnw -q -B -pl "$1" -am package -DskipTests -Dmaven.javadoc.skip -Dmaven.source.skip &&
      touch "$1/target/built"
  ) </dev/null >&2 9<"$root/pom.xml" || die "the build failed. Maven's reasons are above."
}

# Replaces this process with a module's main class.
launch() {
  local target=$root/$1/target
  shift
  # In any other locale the JVM would mangle arguments and file names that are not ASCII.
  [ "$(locale charmap 2>/dev/null)" = UTF-8 ] || export LC_ALL=C.UTF-8
  exec "$JAVA_HOME/bin/java" -XX:+UseSerialGC -XX:-UsePerfData -Xlog:disable \
    -cp "$target/classes:$target/lib/*" "$@"
}
