# Sourced by the other scripts: brings .venv up to date with the lock file, using only python3.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# install NAME ARGUMENT...: run `uv pip install`, unless NAME is installed from today's lock file.
install() {
  local stamp=$venv/installed-$1 wanted
  shift
  wanted=$(cat "$root/pyproject.toml" "$root/requirements.lock" | cksum)
  [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  echo "Setting up $venv" >&2
  [[ -x $venv/bin/python ]] || python3 -m venv "$venv"
  [[ -x $venv/bin/uv ]] || "$venv/bin/python" -m pip install --quiet uv >&2
  (cd "$root" && "$venv/bin/uv" pip install --quiet --compile-bytecode \
    --python "$venv/bin/python" --constraint requirements.lock "$@")
  echo "$wanted" >"$stamp"
}
