# The test and lint commands of ./dev, which sources this.

start_results() {
  results=$work/results/$1
  rm -rf "$results" && mkdir -p "$results"
}

# cpp_tests FOLDER MESON_TEST_OPTION...
cpp_tests() {
  local name=$1 status=0
  shift
  meson test -C "$work/$name" --no-rebuild --print-errorlogs "$@" || status=$?
  cp "$work/$name/meson-logs/testlog.json" "$results/$name.json"
  return $status
}

run_tests() {
  start_results test
  build
  install_wheel
  [ $# = 0 ] || exec python -m pytest "$@"
  local broken=0
  cpp_tests build --suite core || broken=$((broken + 1))
  # One pytest fills little more than a core, so these folders get a second one.
  local apart=(tests/torch tests/onnx_runtime tests/ops) log=$work/pytest-apart.log
  python -m pytest -q --junitxml "$results/pytest-apart.xml" "${apart[@]}" >"$log" 2>&1 &
  local others=("${apart[@]/#/--ignore-glob=}")
  python -m pytest -q --junitxml "$results/pytest.xml" "${others[@]/%//*}" || broken=$((broken + 1))
  wait $! || broken=$((broken + 1))
  cat "$log"
  python .ci/tally.py "$results" $broken
  [ $broken = 0 ]
}

# Unoptimised: that builds in half the time, and the tests are short.
sanitize() {
  start_results sanitize
  local options=(-Dtests=enabled -Dhost_plugins=enabled -Dcommand=disabled -Donnxruntime=disabled
    -Dcuda=disabled -Doptimization=0)
  configure asan "${options[@]}" -Db_sanitize=address,undefined
  quietly meson compile -C "$work/asan"
  cpp_tests asan --suite core
  # One SIMD target is enough to find a race.
  configure tsan "${options[@]}" -Db_sanitize=thread -Dcpp_args=-DHWY_COMPILE_ONLY_STATIC
  quietly meson compile -C "$work/tsan" thread_tests
  cpp_tests tsan --suite threads
}

sources() { git ls-files --cached --others --exclude-standard -- "$@"; }

# Runs clang-tidy with these arguments, and each line of the input in place of {}.
tidy() {
  xargs -P "$(nproc)" -I{} clang-tidy --quiet "$@" 2>&1 | { grep -v 'warnings\? generated' || true; }
}

# A release's frozen programs are in no Cargo package, so these leave them alone.
lint_rust_and_go() {
  local manifest=(--manifest-path wrapper/rust/Cargo.toml) unformatted
  if [ "${1:-}" = --fix ]; then
    cargo fmt --all "${manifest[@]}"
    gofmt -w examples/go_host
  fi
  cargo fmt --all --check "${manifest[@]}"
  cargo clippy --quiet --offline --locked --workspace --all-targets "${manifest[@]}" -- -D warnings
  RUSTDOCFLAGS="-D warnings" cargo doc --quiet --offline --no-deps -p pdplug -p pdplug-sys "${manifest[@]}"
  unformatted=$(gofmt -d examples/go_host)
  [ -z "$unformatted" ] || die "$unformatted"
  # It needs the headers but no library, so pkg-config has nothing to say.
  GOCACHE=$root/.dev/go PKG_CONFIG=true CGO_CPPFLAGS=-I$root/capi/include go vet examples/go_host/main.go
}

lint() {
  local code
  mapfile -t code < <(sources '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh')
  if [ "${1:-}" = --fix ]; then
    clang-format -i "${code[@]}"
    ruff check --quiet --fix-only
    ruff format --quiet
  fi
  clang-format --dry-run --Werror "${code[@]}"
  ruff check
  ruff format --check
  mypy
  lint_rust_and_go "$@"
  # Files that need nvcc are left to clang-format and to it.
  # Compiler warnings are the build's to judge: Clang raises some inside GCC 12's own headers.
  # It reads the sources merged, as the build does, so that each header is parsed only a few times.
  strict=false configure lint "${everything[@]}" -Dpython=enabled
  ninja -C "$work/lint" --quiet build.ninja
  python .ci/units_to_lint.py "$work/lint" | tidy -p "$work/lint" {}
  # Meson does not build these: a test, a benchmark or pdplug.torch's _toolchain.py does.
  sources 'wrapper/hosts/pytorch/bridge/*.cpp' | sed 's/.*/#include "&"/' >"$work/lint/bridge.cpp"
  local kineto=("$work"/env/lib/python3.??/site-packages/torch/include/kineto)
  { echo "$work/lint/bridge.cpp"; sources 'tests/bench/peer_*.cpp' 'tests/fixtures/paddle_style/*.cpp' 'tests/interop/*.cpp' tests/fixtures/namesake_plugin.cpp; } |
    tidy {} -- "-I$root" -Iwrapper/hosts/pytorch/bridge -Iwrapper/include/pdplug/compat \
      -isystem "${kineto[0]}" $(python tests/bench/cpu.py --flags) -w
  echo "lint passed"
}
