#!/bin/sh
# WeasyPrint needs the system's Pango. Install it, or print the one command that does.
set -eu

if "$1" -c 'import ctypes.util, sys; sys.exit(not ctypes.util.find_library("pangoft2-1.0"))'; then
    exit 0
fi

if command -v apt-get >/dev/null; then
    install="apt-get update && apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"
elif command -v dnf >/dev/null; then
    install="dnf install -y pango"
elif command -v pacman >/dev/null; then
    install="pacman -S --noconfirm pango"
elif command -v brew >/dev/null; then
    exec brew install pango libomp
else
    echo "Pango is missing. Install the package 'pango' with your system's package manager." >&2
    exit 1
fi

if [ "$(id -u)" = 0 ]; then
    sh -c "$install"
elif sudo -n true 2>/dev/null; then
    sudo sh -c "$install"
else
    printf 'Pango is missing, and installing it needs administrator rights. Run this, then try again:\n\n' >&2
    printf "    sudo sh -c '%s'\n\n" "$install" >&2
    exit 1
fi
