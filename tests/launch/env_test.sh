#!/usr/bin/env bash
# launch/env sets an environment up once, whichever conda there is. A script stands in for conda.
# shellcheck disable=SC2016  # the commands under test expand their own variables
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
unset SLUICE_SYSTEM_PACKAGES CONDA_PREFIX
copy="$scratch/a checkout"
mkdir "$copy" tools
cp -r "$checkout/launch" "$checkout/environment.yml" "$copy"
install -D "$checkout/lib/sluice/connect/environment.yml" "$copy/lib/sluice/connect/environment.yml"
export SLUICE_CACHE_DIR=$scratch/cache CALLS=$scratch/calls

# A PATH with no conda, no CMake and no installed package.
for tool in bash sh cat chmod dirname flock grep mkdir readlink rm sed sha256sum sleep touch; do
  ln -s "$(type -P "$tool")" tools/
done
printf '#!/bin/sh\nexit 1\n' >tools/dpkg-query
cat >fake-conda <<'END'
#!/usr/bin/env bash
echo "${0##*/} $1" >>"$CALLS"
echo 'chatter on standard output'
while [[ $1 != --prefix ]]; do shift; done
mkdir "$2" "$2/bin" || exit
sleep 0.3
[[ -z ${INTERRUPTED:-} ]] || exit 1
printf '#!/bin/sh\necho "$PWD" "$@"\n' >"$2/bin/where"
chmod +x "$2/bin/where"
END
chmod +x tools/dpkg-query fake-conda
launch() { PATH=$scratch/tools "$copy/launch/$1" "${@:2}"; }

# With no conda, the system's packages serve, and one line installs those that are missing.
expect_status 5 launch env sh -c 'echo "${PATH%%:*}"; exit 5'
expect_equal "$(readlink -f "$copy")/build/release/bin" "$(<out)"
expect_status 1 launch build
expect_in err 'apt-get install -y ninja-build'

for conda in micromamba mamba conda; do
  rm -rf cache calls
  cp fake-conda "tools/$conda"
  INTERRUPTED=1 expect_status 1 launch env where
  launch env where >first 2>/dev/null &
  expect_status 0 launch env where 'a b'
  wait $!
  expect_equal "$PWD" "$(<first)"
  expect_equal "$PWD a b" "$(<out)"
  expect_equal 2 "$(grep -c "^$conda " calls)" # the interrupted one, and one for both of the others
  rm "tools/$conda"
done

cp fake-conda tools/conda
SLUICE_SYSTEM_PACKAGES=1 expect_status 127 launch env where
echo '  - another-package' >>"$copy/environment.yml"
expect_status 0 launch env where
expect_equal 3 "$(wc -l <calls)"
