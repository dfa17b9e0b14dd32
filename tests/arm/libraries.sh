# Leaves in the current folder what the core's tests import. $1 is msgspec's version; the rest set the cross compiler.
# msgspec has no wheel for 32-bit ARM, so it is built, under a suffix that any Python will load.

version=$1
shift
"$PYTHON" -m pip install --target . pytest lark
env "$@" SETUPTOOLS_EXT_SUFFIX=.so \
    "$PYTHON" -m pip install --target . --no-deps --no-cache-dir --no-binary msgspec "msgspec==$version"
