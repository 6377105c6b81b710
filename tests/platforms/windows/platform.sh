# conda-forge's Python for Windows, with Microsoft's own C runtime, under wine. It needs micromamba on the PATH.
PACKAGES=(wine wine64 clang lld mingw-w64-x86-64-dev)
WHEELS=(--python-platform x86_64-pc-windows-msvc --python-version 3.12)
EXTENSION=.pyd
# Outside the repository, since it links to /, and setuptools follows links in its search for packages.
export WINEPREFIX=${XDG_CACHE_HOME:-$HOME/.cache}/rflex-wine WINEDEBUG=-all
export WINEDLLOVERRIDES="mscoree,mshtml=;winemenubuilder.exe,winedbg.exe=d;ucrtbase=n,b"

install_python() {
    micromamba create -q -y -r "$TARGET/mamba" -p "$TARGET/root" --platform win-64 -c conda-forge --no-pyc python=3.12
    rm "$TARGET/root/DLLs/_wmi.pyd" # wine 8 lacks a function that it calls
    wine winecfg -v win10
    compile -c "$SCRIPTS/windows/runtime.c" -o "$TARGET/runtime.o"
}

# clang as Microsoft's compiler: _MSC_VER and no __GNUC__, a 32-bit long, and nothing fused.
compile() {
    clang --target=x86_64-pc-windows-msvc -fms-compatibility-version=19.40 -D_DLL -D_MT -w -Werror=vla \
        "-I$SCRIPTS/windows" "-I$TARGET/root/include" -idirafter /usr/share/mingw-w64/include -include sdk.h \
        "${@/#-fPIC/-w}" -O0 -ffp-contract=off
}

link() {
    lld-link -lldmingw -dll -noentry -nodefaultlib "-out:${*: -1}" $(printf '%s\n' "$@" | grep '\.o$') \
        "$TARGET/runtime.o" "-libpath:$TARGET/root/libs" "$TARGET"/root/{libs/python312.lib,ucrtbase.dll,vcruntime140.dll} \
        /usr/lib/x86_64-linux-gnu/wine/x86_64-windows/ntdll.dll
}

# Python under wine needs pipes for its standard streams.
run_python() {
    : | PYTHONPATH="Z:$TARGET/site" WINEPATH="Z:$TARGET/root/Library/bin" wine "$TARGET/root/python.exe" "$@" 2>&1 | cat
}
