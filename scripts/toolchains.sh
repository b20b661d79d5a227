# Fetches the tools that building and testing need. Sourced by the scripts beside it, from the repository's root.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/ctxfold
WASM=wasm32-unknown-unknown
WASM_TARGET_DIR=${CARGO_TARGET_DIR:-target}/wasm-build

# Stops with advice unless the program $1 is installed.
need() {
  command -v "$1" >/dev/null || { echo "$0 needs $1: $2" >&2; exit 2; }
}

# Installs the pinned Node tools into shells/node_modules, unless they are there.
node_tools() {
  need npm "install Node.js 20 or later"
  local stamp=shells/node_modules/.installed-lock.json
  cmp -s shells/package-lock.json $stamp && return
  npm ci --prefix shells --ignore-scripts --no-audit --no-fund --loglevel error >&2
  cp shells/package-lock.json $stamp
}

# Prints the folder of a Node.js that the model SDKs and pi accept: the machine's own, or else conda-forge's.
recent_node() {
  local conda=$CACHE/node-24 oldest=22
  if command -v node >/dev/null && (($(node -p 'parseInt(process.versions.node)') >= oldest)); then
    dirname "$(command -v node)"
    return
  fi
  if [[ ! -e $conda/ready ]]; then
    need micromamba "install it, or Node.js $oldest or later"
    rm -rf "$conda"
    micromamba create --yes --quiet --prefix "$conda" --channel conda-forge nodejs=24 >&2 || return
    touch "$conda/ready"
  fi
  echo "$conda/bin"
}

# Runs the program $1: the machine's own, or else conda-forge's of the version $2.
conda_tool() (
  local conda=$CACHE/$1-$2
  PATH=$PATH:$conda/bin
  if ! command -v "$1" >/dev/null; then
    need micromamba "install it, or $1"
    micromamba create --yes --quiet --prefix "$conda" --channel conda-forge "$1=$2" >&2
  fi
  "$1" "${@:3}"
)

has_wasm_target() {
  [[ -d $(rustc --print target-libdir --target $WASM 2>/dev/null) ]]
}

# Runs the cargo command $1 for WebAssembly: with rustup's target, or else with conda-forge's toolchain.
wasm_cargo() (
  need cargo "install Rust with rustup"
  local conda=$CACHE/rust-wasm version=1.96.0
  has_wasm_target || [[ -d $conda ]] || rustup target add $WASM >&2 || true
  if ! has_wasm_target; then
    if [[ ! -d $conda ]] && command -v micromamba >/dev/null; then
      micromamba create --yes --quiet --prefix "$conda" --channel conda-forge \
        rust=$version rust-std-$WASM=$version >&2 || rm -rf "$conda"
    fi
    PATH=$conda/bin:$PATH
  fi
  if ! has_wasm_target; then
    echo "$0 needs Rust's $WASM target: run \`rustup target add $WASM\`, or install micromamba" >&2
    exit 2
  fi
  cargo "$1" --target $WASM --target-dir "$WASM_TARGET_DIR" "${@:2}"
)

# Prints the folder of the pinned Python tools, after installing them if need be.
python_tools() {
  local venv=$CACHE/tools pins=tests/host/requirements.txt
  if ! cmp -s "$pins" "$venv/requirements.txt"; then
    python3 -m venv "$venv" &&
      "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$pins" >&2 &&
      cp "$pins" "$venv/" || return
  fi
  echo "$venv/bin"
}

python_tool() {
  local tools
  tools=$(python_tools)
  "$tools/$1" "${@:2}"
}
