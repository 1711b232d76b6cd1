#!/bin/sh
# Install Pango, which the PDF needs, where that takes no password. Otherwise say how.
set -eu
if "$1" -c 'import weasyprint' >/dev/null 2>&1; then
    exit 0
fi
packages="libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"
if command -v apt-get >/dev/null; then
    sudo=""
    [ "$(id -u)" = 0 ] || sudo="sudo -n"
    if $sudo apt-get update -qq && $sudo apt-get install -y -qq $packages; then
        exit 0
    fi
elif command -v brew >/dev/null && brew install pango; then
    exit 0
fi
echo "Pango is missing, so no PDF can be written. Install it, then run make again:" >&2
echo "  sudo apt-get install $packages    (Debian, Ubuntu)" >&2
echo "  brew install pango    (macOS)" >&2
exit 1
