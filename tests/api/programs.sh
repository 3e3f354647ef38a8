# shellcheck shell=bash
programs=(orders words training)

# expect_programs_right SLUICE RANKS...: those programs, built in user/build, print what they should.
expect_programs_right() {
  local sluice=$1 name ranks
  shift
  for name in "${programs[@]}"; do
    for ranks; do
      expect_status 0 "$sluice" run -n "$ranks" "user/build/$name"
      diff "user/$name.expected" out || fail "$name printed something else on $ranks ranks"
    done
  done
}
