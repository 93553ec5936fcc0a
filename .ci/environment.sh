# Installs what ./dev needs, without root, under .dev/. Sourced by ./dev.

work=$root/.dev
deps_prefix=$work/env
export CCACHE_DIR=$work/ccache

die() {
  echo "dev: $*" >&2
  exit 1
}

# Runs a command, unless it has already succeeded since FILE last changed:  once NAME FILE COMMAND...
once() {
  local stamp=$work/$1.stamp file=$2
  shift 2
  cmp -s "$file" "$stamp" && return
  "$@"
  cp "$file" "$stamp"
}

conda_client() {
  local client
  for client in micromamba mamba conda; do
    command -v $client && return
  done
  return 1
}

create_environment() {
  echo "dev: installing the build dependencies from conda-forge into .dev/env"
  rm -rf "$work"/*.stamp "$work/env"
  local create=(env create)
  [ "$(basename "$conda")" != micromamba ] || create=(create --yes)
  "$conda" "${create[@]}" --quiet --prefix "$work/env" --file "$root/environment.yml"
}

# Leaves the tools on PATH, and `python` as the environment's.
setup_build() {
  command -v "${CXX:-c++}" >/dev/null || die "a C++17 compiler is needed, such as g++ 12 or later"
  conda=$(conda_client) ||
    die "put micromamba, mamba or conda on PATH; docs/install.md tells how to build with the system's packages instead"
  mkdir -p "$work"
  once build "$root/environment.yml" create_environment
  export PATH=$work/env/bin:$PATH
}

pip_install() { python -m pip install --quiet --root-user-action=ignore "$@"; }

install_peers() {
  local requirements=$root/tests/requirements.txt
  echo "dev: installing PyTorch, JAX and the other test dependencies"
  # conda-forge's PyTorch is for the CPU alone, and a tenth of the size of pip's.
  "$conda" install --quiet --yes --prefix "$work/env" --override-channels -c conda-forge \
    "pytorch-cpu=$(sed -n 's/^torch==//p' "$requirements")" "$(grep '^numpy==' "$requirements")"
  pip_install -r "$requirements"
}

# Installs packages in a prefix of their own, where their libraries cannot clash with PyTorch's:
#   install_apart FOLDER PACKAGE...
install_apart() {
  echo "dev: installing $2 into .dev/$1"
  rm -rf "${work:?}/$1"
  "$conda" create --quiet --yes --prefix "$work/$1" --override-channels -c conda-forge "${@:2}"
}

# Installs a version of Python, such as 3.11, in .dev/python-VERSION.
setup_python() {
  [[ $1 =~ ^3\.[0-9]+$ ]] || die "'$1' is not a version of Python, such as 3.11"
  [ -x "$work/python-$1/bin/pip" ] || install_apart "python-$1" "python=$1" pip
}

paddle_pip_install() { PATH=$work/paddle/bin:$PATH pip_install "$@"; }

# A virtual environment would not do: under conda, its Python finds libraries in the parent's prefix.
#   install_paddle FOLDER PIP_ARGUMENT...
install_paddle() {
  install_apart "$1" python=3.12 pip
  PATH=$work/$1/bin:$PATH pip_install "${@:2}"
}

setup_opencl() {
  if [ -f /etc/OpenCL/vendors/pocl.icd ] && pkg-config --exists OpenCL; then return; fi
  [ -f "$work/opencl/etc/OpenCL/vendors/pocl.icd" ] ||
    install_apart opencl 'pocl-cpu>=7,<8' ocl-icd opencl-headers
}

# Puts a compiler on PATH, if the system lacks it:  setup_language PROGRAM PACKAGE
setup_language() {
  export PATH=$PATH:$work/languages/$1/bin
  command -v "$1" >/dev/null || install_apart "languages/$1" "$2"
}

setup_languages() {
  setup_language cargo rust
  # conda-forge's Go either brings a C compiler of its own, or must be told to use the system's.
  setup_language go go-nocgo
  export GOENV=$root/.ci/go.env
}

setup_tests() {
  setup_build
  once tests "$root/tests/requirements.txt" install_peers
  once paddle "$root/tests/requirements-paddle.txt" install_paddle paddle -r "$root/tests/requirements-paddle.txt"
  setup_opencl
  setup_languages
}

setup_lint() {
  setup_build
  once lint "$root/.ci/lint-requirements.txt" pip_install -r "$root/.ci/lint-requirements.txt"
}
