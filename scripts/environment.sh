# Sourced by the other scripts: brings .venv up to date with the lock file, using only Python.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
python=python$(<"$root/.python-version")

# install NAME ARGUMENT...: run `uv pip install`, unless NAME is installed from today's lock file.
install() {
  local stamp=$venv/installed-$1 wanted
  shift
  wanted=$(cat "$root"/{.python-version,pyproject.toml,requirements.lock} | cksum)
  [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  echo "Setting up $venv" >&2
  [[ -x $venv/bin/$python ]] || (cd "$root" && "$python" -m venv --clear "$venv")
  [[ -x $venv/bin/uv ]] || "$venv/bin/python" -m pip install --quiet uv >&2
  (cd "$root" && "$venv/bin/uv" pip install --quiet --compile-bytecode \
    --python "$venv/bin/python" --constraint requirements.lock "$@")
  echo "$wanted" >"$stamp"
}
