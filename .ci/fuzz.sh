# The fuzz command of ./dev, which sources this.

# Each target, and its number of runs with --short.
declare -A fuzz_runs=([npy]=10000 [safetensors]=3000 [dlpack]=3000 [attributes]=5000 [calls]=4000)

# build_for_fuzzing FOLDER COMPILER_FLAGS OPTION...
build_for_fuzzing() {
  CC=clang CXX=clang++ configure "$1" -Dcommand=disabled -Donnxruntime=disabled -Dcuda=disabled \
    -Db_sanitize=address,undefined -Db_lundef=false "-Dcpp_args=-fno-sanitize-recover=all $2" "${@:3}"
}

# Sets `program` and `plugins`.
build_fuzzer() {
  local folder=fuzz-short guided
  if $short; then
    # The vptr check has a cache, whose hits depend on addresses and so differ from run to run.
    guided="-fno-sanitize=vptr -fsanitize-coverage=inline-8bit-counters,pc-table"
    guided+=" '-fsanitize-coverage-allowlist=$root/tests/fuzz/repeatable_code.txt'"
    build_for_fuzzing $folder "$guided" -Dfuzz=true -Dhost_plugins=disabled -Doptimization=0
    build pdplug_cpu pdplug_sim pdplug_composite
    plugins=$work/build/plugins
  else
    guided='-fsanitize=fuzzer-no-link -gline-tables-only'
    folder=fuzz
    build_for_fuzzing $folder "$guided" -Dfuzz=true -Dhost_plugins=disabled -Doptimization=1
    # Unoptimised, or the kernels would take longer to build than to fuzz.
    build_for_fuzzing fuzz-plugins "$guided" -Dhost_plugins=enabled -Doptimization=0
    echo "dev: building in .dev/fuzz-plugins"
    quietly meson compile -C "$work/fuzz-plugins" pdplug_cpu pdplug_sim pdplug_composite
    plugins=$work/fuzz-plugins/plugins
  fi
  echo "dev: building in .dev/$folder"
  quietly meson compile -C "$work/$folder" pdplug_fuzz
  program=$work/$folder/tests/fuzz/pdplug_fuzz
}

# Runs one target. A long run adds to the inputs that earlier ones kept.
run_fuzzer() {
  local target=$1 folder=$work/fuzzing/$1 status=0
  local options=("--target=$target" "-dict=tests/fuzz/dictionaries/$target.dict" -max_len=2048
    -timeout=120 -print_funcs=0 -print_final_stats=1 "-artifact_prefix=$folder/")
  # Leaks are looked for once, at the end: the runtime's caches would set off a search per input.
  options+=(-detect_leaks=0)
  if $short; then
    # By name, because a folder is read in no fixed order. The list is too long for an argument.
    printf '%s\n' "$folder"/seeds/* | paste -sd, | tr -d '\n' >"$folder/seed_list"
    options+=(-seed=1 "-runs=${fuzz_runs[$target]}" -use_cmp=0 "-seed_inputs=@$folder/seed_list")
  else
    mkdir -p "$folder/corpus"
    # With the kernels' edges to count, libFuzzer's usual schedule takes as long as the target does.
    [[ $target != @(calls|dlpack) ]] || options+=(-entropic=0)
    # Coverage grows for too long there for libFuzzer ever to try inputs longer than the seeds.
    [ "$target" != calls ] || options+=(-len_control=0 -max_len=512)
    options+=("--cpu-seconds=$seconds" "$folder/corpus" "$folder/seeds")
  fi
  PDPLUG_PLUGIN_PATH=$plugins PDPLUG_FALLBACK=allow "$program" "${options[@]}" >"$folder/log" 2>&1 || status=$?
  if [ $status = 0 ]; then
    echo "$target: no finding in $(sed -n 's/^stat::number_of_executed_units: *//p' "$folder/log") runs," \
      "$(grep -o 'cov: [0-9]*' "$folder/log" | tail -n 1 | cut -c 6-) edges covered"
  else
    grep -v '^#[0-9]\|failed to allocate' "$folder/log" | tail -n 80
    echo "$target: FAILED; to see it again, run"
    echo "  PDPLUG_PLUGIN_PATH=$plugins $program --target=$target FILE"
  fi
  echo "<testcase name=\"$target\">$([ $status = 0 ] || echo '<failure/>')</testcase>" >"$results/$target.xml"
  return $status
}

fuzz() {
  local seconds=600 short=false targets=() target program plugins failed=0
  while [ $# != 0 ]; do
    if [ "$1" = --short ]; then
      short=true
    elif [ "$1" = --seconds ]; then
      shift
      [[ ${1:-} =~ ^[1-9][0-9]*$ ]] || { usage >&2; exit 2; }
      seconds=$1
    elif [[ $1 && ${fuzz_runs[$1]:-} ]]; then
      targets+=("$1")
    else
      echo "dev: there is no fuzz target '$1'; there are ${!fuzz_runs[*]}" >&2
      exit 2
    fi
    shift
  done
  [ ${#targets[@]} != 0 ] || targets=("${!fuzz_runs[@]}")
  command -v clang++ >/dev/null || die "fuzzing needs Clang, with its libFuzzer and sanitizer runtimes"
  setup_tests
  start_results fuzz
  build_fuzzer
  build pdplug:executable  # the seeds of the ops come from the rows that it lists
  PYTHONPATH=tests/ops python tests/fuzz/write_seeds.py "$work/fuzzing"
  for target in "${targets[@]}"; do run_fuzzer "$target" || failed=1; done
  return $failed
}
