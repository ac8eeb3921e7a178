#!/bin/sh
# The independent programs that the tests check our files with. A test whose program is absent is skipped, except in CI.
set -eu

packages=""
need() { command -v "$1" >/dev/null || packages="$packages $2"; }
need pdfsig poppler-utils
need certutil libnss3-tools
need softhsm2-util softhsm2
need chromium chromium
need npm npm
need unzip unzip
need openssl openssl
Rscript -e 'library(mgcv)' >/dev/null 2>&1 || packages="$packages r-cran-mgcv"

install="apt-get update -qq && apt-get install -y -qq$packages"
if [ -z "$packages" ]; then
    :
elif command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
    sh -c "$install"
elif command -v apt-get >/dev/null && sudo -n true 2>/dev/null; then
    sudo sh -c "$install"
else
    echo "Some tests will be skipped. They need these packages, as Debian names them:$packages" >&2
fi

if command -v npm >/dev/null && [ ! -d .tools/node_modules/axe-core ]; then
    npm install --silent --no-save --prefix .tools axe-core@4.14.1
fi

for tool in verapdf taplo; do
    if [ -x ".tools/$tool/bin/$tool" ]; then
        :
    elif command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$PWD/.tools/$tool" --channel conda-forge "$tool"
    else
        echo "The tests with $tool will be skipped. To run them, install micromamba and repeat this command." >&2
    fi
done
