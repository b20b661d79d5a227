# Builds for Windows on Linux, and runs the result under Wine. Sourced after toolchains.sh, from the repository's root.

WINDOWS=x86_64-pc-windows-gnu
WINDOWS_TARGET_DIR=${CARGO_TARGET_DIR:-target}/windows-build
MINGW=x86_64-w64-mingw32-gcc

# Installs the Debian packages that follow $1, unless the program $1 is there.
debian_tool() {
  command -v "$1" >/dev/null && return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet=2)
  ((EUID == 0)) || apt=(sudo --non-interactive "${apt[@]}")
  if command -v apt-get >/dev/null; then
    "${apt[@]}" update >&2 && "${apt[@]}" install --no-install-recommends "${@:2}" >/dev/null || true
  fi
  need "$1" "install the packages ${*:2}, as Debian names them"
}

# Runs the cargo command $1 on the command line's package, for Windows.
windows_cargo() {
  debian_tool $MINGW gcc-mingw-w64-x86-64-win32
  if [[ ! -d $(rustc --print target-libdir --target $WINDOWS) ]]; then
    need rustup "install Rust's $WINDOWS target"
    rustup target add $WINDOWS >&2
  fi
  CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_DEV_OPT_LEVEL=0 \
    cargo "$1" --target $WINDOWS --target-dir "$WINDOWS_TARGET_DIR" --package ctxfold-cli "${@:2}"
}

# Runs a command with a Wine prefix of its own, in which cargo can run what it builds for Windows.
with_wine() (
  debian_tool $MINGW gcc-mingw-w64-x86-64-win32
  debian_tool wine wine wine64
  export WINEPREFIX=$CACHE/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  # No offer to download .NET or a browser engine, and no entries in the user's menus.
  export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
  mkdir -p "$WINEPREFIX"
  wine wineboot </dev/null >/dev/null 2>&1

  # Rust takes its random bytes from a library that Wine 8 lacks.
  local library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [[ -f $library ]] || $MINGW -shared -o "$library" -x c - -ladvapi32 <<'SOURCE'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) { return RtlGenRandom(bytes, count); }
SOURCE
  "$@"
)
