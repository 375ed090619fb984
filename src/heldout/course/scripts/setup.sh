#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image. It needs an Ubuntu or Debian base.
set -euo pipefail
source=$(cd "$(dirname "$0")" && pwd)
top=$(dirname "$source")
# Students' code reads Python and must not read $top, so Python goes beside it.
prefix=$top-python
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
umask 022
cd "$source"

if ! dpkg -s ca-certificates libseccomp2 python3-pip >/dev/null 2>&1; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates libseccomp2 python3-pip
fi

# The course's Python comes from conda-forge, and its libraries from PyPI.
python3 -m pip install --quiet --no-cache-dir --target "$tools" 'py-rattler<0.31' 'uv<0.15'
XDG_CACHE_HOME=$tools/cache PYTHONPATH=$tools python3 - "$prefix" "$(cat python-version)" <<'PYTHON'
import asyncio, os, sys
from rattler import VirtualPackage, install, solve

async def main(prefix, version):
    specs = [f"python={version}", "pip"]
    found = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(found, prefix, show_progress=False)

asyncio.run(main(*sys.argv[1:]))
# Its threads can crash an interpreter that is shutting down.
os._exit(0)
PYTHON
install() {
    "$tools/bin/uv" pip install --quiet --python "$prefix/bin/python" --cache-dir "$tools/cache" \
        --constraint pins.txt "$@"
}
install --requirement needed.txt
# A student may import whatever else the course had installed. Some of it may not exist for Linux.
while read -r name; do
    install --only-binary :all: "$name" </dev/null 2>/dev/null || echo "Left out: $name"
done <others.txt

packages=$("$prefix/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
rm -rf "$packages/heldout"
cp -R heldout "$packages"
# A worker cannot store bytecode. Some packages hold files that are not meant to compile.
"$prefix/bin/python" -m compileall -qq -j0 "$prefix/lib" >/dev/null 2>&1 || true
chmod -R a+rX,go-w "$prefix"
if [ -d readable ]; then
    tar -C readable -c --mode=a+rX,go-w . | tar -C / -x --skip-old-files
fi

bash "$source/run_autograder" --prepare
