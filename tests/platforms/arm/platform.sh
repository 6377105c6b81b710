# Debian's own Python for 64-bit ARM, under qemu.
PACKAGES=(qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
export VERSION=$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_python_version())')
WHEELS=(--python-platform aarch64-manylinux_2_28 --python-version "$VERSION")
EXTENSION=.so

# The packages are only unpacked, so the system's own list of them is untouched.
install_python() {
    mkdir -p "$TARGET"/apt/{lists,archives}/partial
    touch "$TARGET/apt/status"
    local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
        -o "Dir::State::Lists=$TARGET/apt/lists" -o "Dir::State::status=$TARGET/apt/status" -o "Dir::Cache=$TARGET/apt")
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install -y -d --no-install-recommends "python$VERSION" "libpython$VERSION-dev" libstdc++6
    for package in "$TARGET"/apt/archives/*.deb; do dpkg -x "$package" "$TARGET/root"; done
}

# Only the kernels that may fuse multiplications and additions are optimised, since gcc fuses from -O2.
compile() {
    aarch64-linux-gnu-gcc "-I$TARGET/root/usr/include/python$VERSION" -idirafter "$TARGET/root/usr/include" "$@" \
        "$([[ $* == *-ffp-contract=fast* ]] && echo -O2 || echo -O0)"
}

link() {
    aarch64-linux-gnu-gcc -shared "$@"
}

run_python() {
    qemu-aarch64 -cpu neoverse-n1 -L "$TARGET/root" -E "PYTHONHOME=$TARGET/root/usr" -E "PYTHONPATH=$TARGET/site" \
        "$TARGET/root/usr/bin/python$VERSION" "$@"
}
