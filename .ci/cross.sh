# The cross command of ./dev, which sources this.

cross() {
  [[ $* =~ ^(--full)?$ ]] || { usage >&2; exit 2; }
  [ "$(command -v aarch64-linux-gnu-g++ qemu-aarch64 | wc -l)" = 2 ] ||
    die "this needs aarch64-linux-gnu-g++ and qemu-aarch64;" \
      "Debian has them as g++-aarch64-linux-gnu and qemu-user"
  [ -d "$work/env/opt/catch2/include" ] || install_apart env/opt/catch2 'catch2=2.13'
  local folder=cross options=(-Doptimization=0 -Dcommand=disabled)
  [ $# = 0 ] || folder=cross-full options=(-Dcommand=enabled)
  start_results $folder
  configure $folder --cross-file .ci/aarch64.ini -Dtests=enabled -Dhost_plugins=enabled \
    -Donnxruntime=disabled "${options[@]}"
  echo "dev: building in .dev/$folder"
  quietly meson compile -C "$work/$folder" cross_tests
  cpp_tests $folder
}
