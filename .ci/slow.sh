# The suites that take too long for CI. Sourced by ./dev.

installs() {
  dist_wheel releases $(grep -oP 'Python :: \K[0-9.]+' pyproject.toml) && python -m pytest -q tests/installs
}

# Installs each earlier release of Paddle in .dev/paddle-RELEASE, and tests sim in it.
paddle_releases() {
  local release pins=$root/tests/requirements-paddle.txt
  for release in 3.0.0 3.1.1 3.2.2; do
    once "paddle-$release" "$pins" \
      install_paddle "paddle-$release" $(sed "/^#/d; s/^paddlepaddle==.*/paddlepaddle==$release/" "$pins")
  done
  python -m pytest -q tests/paddle_releases
}

# Runs the long form of a script in tests/fixtures, on sim's core kernels through the adapter.
paddle_script() {
  "$work/paddle/bin/pdplug" paddle-folder "$work/slow/paddle" sim
  CUSTOM_DEVICE_ROOT=$work/slow/paddle PDPLUG_SIM_KERNELS=core "$work/paddle/bin/python" "tests/fixtures/$1" --all
}

# CI and `marked` have run these on all of sim's kernels, in the pinned release.
onnxruntime_again() {
  local oldest=$work/onnxruntime-1.24
  PDPLUG_SIM_KERNELS=core python -m pytest -q -m '' tests/onnx_runtime -k 'not node_cases' || return
  [ -d "$oldest" ] || pip_install --no-deps --target "$oldest" onnxruntime==1.24.1
  # The tests of single ops compare with a CPU that has their newest forms. Those that -k leaves
  # out need a later release, for `providers` or for onnxruntime-genai.
  PYTHONPATH=$oldest python -m pytest -q -m '' -k 'not (genai_gives or page_s_language or providers_cannot)' \
    tests/onnx_runtime/test_onnx_{cache,failures,hosts,models,node_cases,partitions}.py
}

# Those that take `options` compare seeded programs with the framework's CPU until their time is up.
slow_suite() {
  local name=$1 options=(--seed "$seed" --seconds "$seconds")
  case $name in
    paddle-releases) paddle_releases ;;
    installs) installs ;;
    onnxruntime) onnxruntime_again ;;
    paddle-ops | paddle-models) paddle_script "${name/-/_}" ;;
    paddle-*) "$work/paddle/bin/python" tests/fixtures/paddle_programs "${name#paddle-}" "${options[@]}" ;;
    opinfo-*) python tests/torch/opinfo.py --check "${name#opinfo-}" "${options[@]}" ;;
    large) meson test -C "$work/build" --no-rebuild --print-errorlogs --suite large ;;
    aarch64) cross ;;
    composites) PDPLUG_SIM_KERNELS=core pdplug check sim --composites --strict --seed "$seed" ;;
    models) WHOLE_MODELS=1 python -m pytest -q -m '' tests/torch/test_{llm,fewer_kernels}.py ;;
    fuzz) fuzz --short ;;
    sanitizers) "$root/dev" sanitize ;;
    marked) python -m pytest -q -m slow ;;
    streams) PDPLUG_FALLBACK=allow python tests/torch/stream_programs.py "${options[@]}" ;;
    *) die "there is no slow suite '$name'; they are ${slow_suites[*]}" ;;
  esac
}
slow_suites=(paddle-{chains,in_place,layers,transformers,ops,models,releases}
  opinfo-{values,ranges,strides,autocast,cuda-dtypes} streams installs onnxruntime
  composites models marked sanitizers fuzz large aarch64)

# slow [--seconds N] [--seed N] [SUITE...]
slow() {
  local seconds=600 seed=1000 name failed=()
  while [[ ${1:-} =~ ^--(seconds|seed)$ ]]; do
    local "${1#--}=${2:?needs a number}"
    shift 2
  done
  [ $# -gt 0 ] || set -- "${slow_suites[@]}"
  build
  install_wheel
  mkdir -p "$work/slow"
  for name in "$@"; do
    echo "== $name"
    (slow_suite "$name") >"$work/slow/$name.log" 2>&1 || failed+=("$name")
    tail -n 1 "$work/slow/$name.log"
  done
  [ ${#failed[@]} = 0 ] || die "${failed[*]} failed; the logs are in .dev/slow"
}
