#!/usr/bin/env bash
# Runs tests on the lowest versions that pyproject.toml allows. It needs uv.
#     scripts/lowest.sh FOLDER [PYTEST_ARGUMENT...]
set -euo pipefail
folder=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
uv venv --quiet --clear --seed --python 3.11 "$folder"
install() { uv pip install --quiet --compile-bytecode --python "$folder/bin/python" "$@"; }
install --resolution lowest-direct --only-binary :all: --requirement pyproject.toml \
    --extra course --extra dask
install --no-deps --editable .
install --requirement pyproject.toml --extra dev
uv pip list --python "$folder/bin/python" | grep -iE '^(ipython|numpy|pandas|psutil|scikit-learn) '
"$folder/bin/python" -m pytest -p no:cacheprovider "$@"
