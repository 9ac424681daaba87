# shellcheck shell=bash
# Sourced by the other scripts: finds what is missing, says so, and installs it with apt.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
oldest_runsc=20240729
cluster_tools=$root/.tools/cluster
packages=()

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
  for home in "${JAVA_HOME:-}" "${on_path%/bin/javac}" /usr/lib/jvm/*; do
    if [ -x "$home/bin/javac" ] &&
      grep -Eqs '^JAVA_VERSION="(1[7-9]|[2-9][0-9])' "$home/release"; then
      export JAVA_HOME=$home
      return 0
    fi
  done
  return 1
}

# Succeeds if the text holds the date of a release that is new enough.
is_new_runsc() { [[ $1 =~ 20[0-9]{6} ]] && [ "${BASH_REMATCH[0]}" -ge "$oldest_runsc" ]; }

has_runsc() { is_new_runsc "$("${CORDON_RUNSC:-runsc}" --version 2>/dev/null || true)"; }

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
  say "Adding /etc/apt/sources.list.d/$1.list, since this system's own runsc is too old."
  printf '%s\n' "$2" | as_root tee "/etc/apt/sources.list.d/$1.list" >/dev/null
  apt_update
}

# shellcheck disable=SC2016 # $(...) is apt's own syntax here.
apt_sources() { apt-get indextargets --format '$(REPO_URI) $(RELEASE)'; }

install_runsc() {
  local mirror key=/usr/share/keyrings/gvisor-archive-keyring.asc
  mirror=$(apt_sources | awk '$2 == "bookworm" && /debian/ && !found++ { print $1 }')
  if is_new_runsc "$(candidate runsc)"; then
    apt_install runsc
  elif [ -n "$mirror" ]; then
    [[ $(apt_sources) == *" bookworm-backports"* ]] ||
      add_source bookworm-backports "deb $mirror bookworm-backports main"
    apt_install runsc/bookworm-backports
  else
    curl -fsSL https://gvisor.dev/archive.key | as_root tee "$key" >/dev/null
    add_source gvisor "deb [signed-by=$key] https://storage.googleapis.com/gvisor/releases release main"
    apt_install runsc
  fi
  hash -r
  has_runsc || die "an older runsc, $(command -v "${CORDON_RUNSC:-runsc}"), hides the new one. Remove it."
}

install_missing() {
  local plan index
  mapfile -t packages < <(printf '%s\n' "${packages[@]}" | awk 'NF && !seen[$0]++')
  plan=("${packages[@]}")
  [ "$(uname -s)" = Linux ] || die "gVisor runs on Linux only. Use a Linux virtual machine."
  has_runsc || plan+=("runsc (from backports or gVisor's repository if this system's is too old)")
  [ ${#plan[@]} -gt 0 ] || return 0
  command -v apt-get >/dev/null || die "this system has no apt. Please install: ${plan[*]}"
  say "Installing with apt: ${plan[*]}"
  apt_update
  for index in "${!packages[@]}"; do
    if [ "${packages[index]}" = jdk ]; then
      packages[index]=default-jdk-headless
      [ -z "$(candidate openjdk-17-jdk-headless)" ] || packages[index]=openjdk-17-jdk-headless
    fi
  done
  [ ${#packages[@]} = 0 ] || apt_install "${packages[@]}"
  has_runsc || install_runsc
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

install_cluster() {
  local conda debian packages=()
  need_basics
  need_program openssl
  need_program setpriv util-linux
  PATH=$PATH:/usr/sbin command -v ip >/dev/null || packages+=(iproute2)
  install_missing
  ! has_cluster || return 0
  mapfile -t conda < <(awk '$1 == "conda-forge" { print $2 }' "$root/config/cluster-tools.txt")
  mapfile -t debian < <(awk '$1 == "apt" { print $2 }' "$root/config/cluster-tools.txt")
  say "Installing into .tools/cluster, from conda-forge: ${conda[*]}; from apt: ${debian[*]}"
  rm -rf "$cluster_tools"
  mkdir -p "$cluster_tools/fetched"
  MAMBA_REGISTER_ENVS=false micromamba create -y -q --root-prefix "$cluster_tools/fetched/mamba" \
    -p "$cluster_tools/conda" --override-channels -c conda-forge "${conda[@]}" >&2
  apt_update
  # Unpacked, not installed: that would start a service, and could displace Docker's containerd.
  (cd "$cluster_tools/fetched" && apt-get download -qq -o APT::Sandbox::User=root "${debian[@]}")
  printf '%s\0' "$cluster_tools"/fetched/*.deb | xargs -0 -I{} dpkg-deb -x {} "$cluster_tools/debian"
  rm -rf "$cluster_tools/fetched"
  cp "$root/config/cluster-tools.txt" "$cluster_tools"
}

# Takes one program out of its Debian package, into .tools. Installing it would start a service.
unpack_program() {
  [ ! -x "$root/.tools/bin/$1" ] || return 0
  say "Unpacking with apt, into .tools: $1"
  [ -n "$(candidate "$1")" ] || apt_update
  (
    folder=$(mktemp -d) && trap 'rm -rf "$folder"' EXIT && cd "$folder" &&
      apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$1" && dpkg-deb -x ./*.deb . &&
      install -D "usr/bin/$1" "$root/.tools/bin/$1"
  ) || die "cannot fetch $1."
}

is_built() {
  [ -e "$root/$1/target/built" ] && [ -z "$(find "$root"/pom.xml "$root"/{,integrations/}*/pom.xml \
    "$root"/{,integrations/}*/src/main -newer "$root/$1/target/built" -print -quit)" ]
}

# Builds a module and those that it needs, unless nothing has changed. Leaves stdin and stdout alone.
build() {
  is_built "$1" || (
    cd "$root" && flock 9 || exit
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
