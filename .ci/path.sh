# Puts the programs that .ci/setup installs on the PATH.
tools="${XDG_CACHE_HOME:-$HOME/.cache}/lawful-ci"
export PATH="$tools/bin:$PATH:/usr/sbin"
