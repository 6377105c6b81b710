"""Builds every .pyx under rflex/ as an extension module.

A kernel with a first line such as `# vectors: avx2 avx512` is built once more for each of those instruction sets on
x86-64, and `rflex.numerics.kernels.load_kernel` picks one at run time. The word `fma` on that line lets the compiler
fuse multiplications and additions, for kernels whose last bits do not matter.

RFLEX_ONLY=cart,numerics builds those folders alone. RFLEX_SANITIZE=1 adds bounds checks, ASan and UBSan.
RFLEX_ABI3=1 keeps to Python's stable ABI, so that one wheel serves Python 3.11 and later.
"""

import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

IS_MSVC = "MSC" in sys.version
IS_X86 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
SANITIZE = os.environ.get("RFLEX_SANITIZE") == "1"
ABI3 = os.environ.get("RFLEX_ABI3") == "1"
ONLY = [folder for folder in os.environ.get("RFLEX_ONLY", "").split(",") if folder]
GENERATED = Path("build", "sanitized" if SANITIZE else "generated")
HEADER = Path("rflex", "numerics", "portable.h")
SHARED_RUNTIME = "rflex.numerics._cython_runtime"
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=undefined"] if SANITIZE else []
VECTOR_FLAGS = {
    "avx2": ["/arch:AVX2"] if IS_MSVC else ["-mavx2", "-mfma", "-mbmi2"],
    "avx512": ["/arch:AVX512"]
    if IS_MSVC
    else ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw", "-mfma", "-mbmi2"],
}


def extension(name: str, source: Path, flags: list[str], fuse: bool = False) -> Extension:
    if IS_MSVC:
        common = ["/O2", "/fp:precise", *([] if fuse else ["/FIunfused.h"])]
    else:
        level = ["-O1", "-g", "-fno-wrapv"] if SANITIZE else ["-O3", "-g0"]
        common = [
            *level,
            "-Wno-unused-function",
            "-fno-math-errno",
            "-fno-trapping-math",
            f"-ffp-contract={'fast' if fuse else 'off'}",
        ]
    return Extension(
        name,
        [source.as_posix()],
        include_dirs=[HEADER.parent.as_posix()],
        extra_compile_args=common + flags + SANITIZERS,
        extra_link_args=SANITIZERS,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if ABI3 else [],
        py_limited_api=ABI3,
    )


def extensions_of(source: Path) -> Iterator[Extension]:
    name = ".".join(source.with_suffix("").parts)
    text = source.read_text(encoding="utf-8")
    words = text.partition("\n")[0].split() if text.startswith("# vectors:") else []
    yield extension(name, source, [], "fma" in words)
    for vectors, flags in VECTOR_FLAGS.items():
        if IS_X86 and vectors in words:
            twin = GENERATED / "twins" / f"{source.parent.name}{source.stem}_{vectors}.pyx"
            if not twin.exists() or twin.read_text(encoding="utf-8") != text:
                twin.parent.mkdir(parents=True, exist_ok=True)
                twin.write_text(text, encoding="utf-8")
            yield extension(f"{name}_{vectors}", twin, flags, "fma" in words)


sources = [path for path in sorted(Path("rflex").rglob("*.pyx")) if not ONLY or set(path.parts) & set(ONLY)]
extensions = [built for source in sources for built in extensions_of(source)]
if not ONLY or "numerics" in ONLY:
    # Cython's memoryview code is compiled once, not into every kernel: this halves build time and wheel size.
    extensions.append(extension(SHARED_RUNTIME, Path("_cython_runtime.c"), []))

setup(
    ext_modules=cythonize(
        extensions,
        build_dir=GENERATED.as_posix(),
        include_path=["."],
        shared_utility_qualified_name=SHARED_RUNTIME,
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "initializedcheck": SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "cpow": True,
            "show_performance_hints": not SANITIZE,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}, "bdist_wheel": {"py_limited_api": ABI3 and "cp311"}},
)
