# Finds or installs what ./dev needs, without root, under .dev/. Sourced by ./dev.

work=$root/.dev
deps_prefix=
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

system_has_everything() {
    [ "$(command -v meson ninja pkg-config python3.12 | wc -l)" = 4 ] &&
    pkg-config --atleast-version=3.5 catch2-with-main &&
    "${CXX:-c++}" -std=c++17 -fsyntax-only -xc++ - 2>/dev/null <<'PROBE'
#include <dlpack/dlpack.h>
#include <hwy/base.h>
#include <CLI/Version.hpp>
#include <nlohmann/json_fwd.hpp>
#include <oneapi/dnnl/dnnl.h>
static_assert(DNNL_VERSION_MINOR >= 12 && DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL);
static_assert(DLPACK_MAJOR_VERSION == 1 && DLPACK_MINOR_VERSION >= 3 && HWY_MINOR >= 4);
PROBE
}

conda_client() {
  local client
  for client in micromamba mamba conda; do
    command -v $client && return
  done
  return 1
}

# conda_create PREFIX FILE
conda_create() {
  rm -rf "$1"
  if [ "$(basename "$conda")" = micromamba ]; then
    "$conda" create --quiet --yes --prefix "$1" --file "$2"
  else
    "$conda" env create --quiet --prefix "$1" --file "$2"
  fi
}

create_conda_environment() {
  echo "dev: installing the build dependencies from conda-forge into .dev/env"
  rm -f "$work"/*.stamp
  conda_create "$work/env" "$root/environment.yml"
}

create_virtual_environment() {
  python3.12 -m venv "$work/env"
  "$work/env/bin/python" -m pip install --quiet meson-python 'nanobind>=2.5,<3' patchelf
}

# Leaves the tools on PATH, and `python` as the environment's.
setup_build() {
  command -v "${CXX:-c++}" >/dev/null || die "a C++17 compiler is needed, such as g++ 12 or later"
  mkdir -p "$work"
  conda=$(conda_client) || true
  if [ ! -d "$work/env/conda-meta" ] && system_has_everything; then
    once build "$root/environment.yml" create_virtual_environment
  elif [ -n "$conda" ] || [ -d "$work/env/conda-meta" ]; then
    once build "$root/environment.yml" create_conda_environment
    once onednn "$root/.ci/onednn.yml" conda_create "$work/env/opt/onednn" "$root/.ci/onednn.yml"
    deps_prefix=$work/env
  else
    die "put micromamba, mamba or conda on PATH, or install Python 3.12, Meson 1.3, Ninja," \
      "pkg-config, dlpack 1.3, Highway 1.4, Catch2 3.5, CLI11, nlohmann-json" \
      "and oneDNN 3.12, built for the threadpool runtime"
  fi
  export PATH=$work/env/bin:$PATH
}

pip_install() { python -m pip install --quiet --root-user-action=ignore "$@"; }

install_peers() {
  local requirements=$root/tests/requirements.txt
  echo "dev: installing PyTorch, JAX and the other test dependencies"
  # conda-forge's PyTorch is for the CPU alone, and a tenth of the size of pip's.
  [ -z "$deps_prefix" ] ||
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

paddle_pip_install() { PATH=$work/paddle/bin:$PATH pip_install "$@"; }

# A virtual environment would not do under conda: its Python finds libraries in the parent's prefix.
install_paddle() {
  if [ -n "$deps_prefix" ]; then
    install_apart paddle python=3.12 pip
  else
    python3.12 -m venv --clear "$work/paddle"
  fi
  paddle_pip_install -r "$root/tests/requirements-paddle.txt"
}

# With neither the system's PoCL nor a conda client, the tests that need OpenCL are skipped.
setup_opencl() {
  if [ -f /etc/OpenCL/vendors/pocl.icd ] && pkg-config --exists OpenCL; then return; fi
  [ -z "$conda" ] || [ -f "$work/opencl/etc/OpenCL/vendors/pocl.icd" ] ||
    install_apart opencl 'pocl-cpu>=7,<8' ocl-icd opencl-headers
}

# Puts a compiler on PATH, if the system lacks it:  setup_language PROGRAM PACKAGE
setup_language() {
  export PATH=$PATH:$work/languages/$1/bin
  command -v "$1" >/dev/null || [ -z "$conda" ] || install_apart "languages/$1" "$2"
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
  once paddle "$root/tests/requirements-paddle.txt" install_paddle
  setup_opencl
  setup_languages
}

setup_lint() {
  setup_build
  once lint "$root/.ci/lint-requirements.txt" pip_install -r "$root/.ci/lint-requirements.txt"
}
