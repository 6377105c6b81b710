#!/bin/bash
# run.sh windows|arm [PYTEST ARGUMENTS]: builds the kernels for another platform and runs tests there, on x86-64 Debian.
# Run it from the top of the repository, with a `python` that can build rflex. Everything is kept in build/.platforms.
set -euo pipefail
export SCRIPTS=$PWD/tests/platforms TARGET=$PWD/build/.platforms/$1
tools=$PWD/build/.platforms/tools
# Defines PACKAGES, WHEELS, EXTENSION, install_python, compile, link and run_python.
source "$SCRIPTS/$1/platform.sh"
shift
[ $# -gt 0 ] || set -- tests/parity tests/numerics/test_sums.py tests/numerics/test_elementary.py

if ! dpkg -s "${PACKAGES[@]}" >/dev/null 2>&1; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root apt-get install -y -qq --no-install-recommends "${PACKAGES[@]}"
fi
mkdir -p "$TARGET/tree" "$TARGET/bin"
[ -x "$tools/bin/uv" ] || python -m pip install -q --target "$tools" uv
[ -e "$TARGET/installed" ] || { install_python; touch "$TARGET/installed"; }
"$tools/bin/uv" pip install -q -p "$(command -v python)" --target "$TARGET/site" --only-binary :all: "${WHEELS[@]}" \
    -r pyproject.toml "pytest>=8" "pytest-instafail>=0.5" "hypothesis>=6.100"

for step in compile link; do
    printf '#!/bin/bash\n%s\n%s "$@"\n' "$(declare -f $step)" $step >"$TARGET/bin/$step"
    chmod +x "$TARGET/bin/$step"
done
# A platform that setup.py does not know gets no AVX twins.
_PYTHON_HOST_PLATFORM=other CC=$TARGET/bin/compile LDSHARED=$TARGET/bin/link SETUPTOOLS_EXT_SUFFIX=$EXTENSION \
    python setup.py -q build_ext --build-lib "$TARGET/tree" --build-temp "$TARGET/objects"
git ls-files -z --cached --others --exclude-standard | xargs -0 cp -pu --parents -t "$TARGET/tree"

cd "$TARGET/tree"
export MPLBACKEND=Agg OPENBLAS_NUM_THREADS=1 RFLEX_SKIP_PLOTS=${RFLEX_SKIP_PLOTS-1}
run_python -m pytest -q --instafail --tb=short "$@"
