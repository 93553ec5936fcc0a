# The GPU commands of ./dev, which sources this.

gpu_deps=$work/gpu-deps

# Only headers are needed: nothing here links to a dependency.
gpu_pack() {
  local include=$deps_prefix/include
  rm -rf "$gpu_deps"
  mkdir -p "$gpu_deps/include"
  cp -rL "$include"/{dlpack,hwy,CLI,nlohmann,toml++} "$gpu_deps/include"
  echo "packed $(du -sh "$gpu_deps" | cut -f1) into .dev/gpu-deps; copy the checkout with that folder"
}

gpu_build() {
  [ -d "$gpu_deps" ] || die "run ./dev gpu-pack first, on a machine with a network"
  deps_prefix=$gpu_deps
  configure gpu -Dcuda=enabled -Dhost_plugins=enabled -Dcommand=enabled -Dpython=enabled \
    --prefix="$work/gpu-install" \
    -Dpython.platlibdir="$work/gpu-install/site" -Dpython.purelibdir="$work/gpu-install/site" &&
    meson install -C "$work/gpu" --quiet >"$work/gpu-build.log" 2>&1 || { tail -n 40 "$work/gpu-build.log"; return 1; }
}

gpu_pytest=(python3 -m pytest -q --tb=short -p no:cacheprovider)

gpu_test() { "${gpu_pytest[@]}" tests/cuda; }

kit_on_gpu=("$work/gpu-install/site/pdplug/bin/pdplug" check cuda)

gpu_kit() { "${kit_on_gpu[@]}"; }

gpu_sanitize() {
  local tool file cases jobs=() logs=() status=0
  # sanitized TOOL NAME COMMAND...
  sanitized() {
    local log=$work/$1-$2.log
    # Refused calls are left out: libraries probe with them, and ours are errors in the tests.
    compute-sanitizer --tool "$1" --target-processes all --error-exitcode 1 --report-api-errors no \
      "${@:3}" >"$log" 2>&1 &
    jobs+=($!)
    logs+=("$log")
  }
  for tool in memcheck racecheck synccheck; do
    # Only memcheck gets cuBLAS's kernels: racecheck stops in them with an internal error.
    cases='not large'
    [ $tool = memcheck ] || cases+=' and not matmul'
    for file in core movement layers ops; do
      sanitized $tool $file "${gpu_pytest[@]}" tests/cuda/test_gpu_$file.py -k "$cases"
    done
  done
  sanitized memcheck kit "${kit_on_gpu[@]}" --part kernels --quick --timeout 120
  for i in "${!jobs[@]}"; do
    wait "${jobs[i]}" || { status=1; head -n 30 "${logs[i]}"; }
    echo "$(basename "${logs[i]}" .log): $(tail -n 2 "${logs[i]}" | tr -d '=' | xargs)"
  done
  return $status
}

gpu_bench() { python3 tests/bench/gpu.py; }

# Uses the machine's own tools and Python, and installs nothing.
gpu_check() {
  export PYTHONPATH=$work/gpu-install/site PDPLUG_REQUIRE_GPU=1 PYTHONUNBUFFERED=1
  export XLA_PYTHON_CLIENT_PREALLOCATE=false PDPLUG_TEST_COMMAND=${kit_on_gpu[0]}
  local step failed=()
  for step in ${*:-build test kit sanitize bench}; do
    [[ $step =~ ^(build|test|kit|sanitize|bench)$ ]] || die "the steps are build, test, kit, sanitize and bench"
    echo "== $step (at $SECONDS s)"
    "gpu_$step" && continue
    [ "$step" != build ] || die "the build failed"
    failed+=("$step")
  done
  [ ${#failed[@]} = 0 ] || die "failed: ${failed[*]}"
  echo "gpu-check passed in $SECONDS s"
}
