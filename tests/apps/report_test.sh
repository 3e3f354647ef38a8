#!/usr/bin/env bash
# The event log, the diagnoses of real jobs, progress, and the live page's server.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
trap 'touch go; wait; rm -rf "$scratch"' EXIT

# expect_finding KIND SCENARIO... runs it as $run says, and leaves the summary in `out`.
expect_finding() {
  rm -f log
  expect_status 0 "${run[@]}" --event-log log sluice-scenarios "${@:2}"
  expect_status 0 sluice report log
  expect_in out "$1"
}
line_of() { grep -n -m 1 -F -- "$1" "$checkout/tests/apps/report_scenarios.cpp" | cut -d: -f1; }

for shape in '1 --slots 3' '3 --slots 1'; do
  read -ra run <<<"sluice run -n $shape"
  expect_finding 'No problem was found' healthy
  expect_in out '2 jobs, 3 stages and 60 tasks'
  expect_in out "group_by_key at report_scenarios.cpp:$(line_of group_by_key)"
  expect_finding '* Skew' skewed
  expect_in out 'A few keys'
  expect_finding '* Repeated work' uncached
  expect_in out "map after report_scenarios.cpp:$(line_of 'range(0, 240')"
  expect_finding '* Tiny tasks' many-tasks 1 20000
  run+=(--memory 16M)
  expect_finding '* Spill' spilling
done
expect_finding '3 jobs' cached-late
if grep -F 'Repeated work' out; then fail 'filling a cache counted as waste'; fi
expect_finding '* Too few tasks' one-task
expect_finding '* Retries' eventful $'\e[2Jname'
if grep -q $'\e' out; then fail 'a control character reached the terminal'; fi
if [[ $SLUICE_MPI_HAS_ULFM == 1 ]]; then expect_finding 'The first was rank 1' eventful name dies; fi

# A killed run leaves a log, to which the next appends.
tasks_logged() { [[ $(grep -sc task_ended log) == "$1" ]]; }
rm log
SLUICE_EVENT_LOG=log SLUICE_SLOTS=2 sluice-scenarios waiting >/dev/null &
eventually tasks_logged 3
kill -KILL $!
wait $! 2>/dev/null || true
printf '{"event":"task_en' >>log
expect_status 0 sluice report log
expect_in out 'had done 3 of 4 tasks'
expect_equal '' "$(cat err)"
expect_status 1 sluice run --event-log log sluice-scenarios driver-throws
expect_status 0 sluice report log --trace trace.json
expect_in out 'holds 2 runs'
expect_in out 'exited with status 1'
expect_in err 'log:7: this line is damaged'
expect_in trace.json traceEvents
expect_status 0 sluice report log --run 1
expect_in out 'sluice-scenarios waiting'
expect_status 2 sluice report log --run 3

rm log
sluice run -n 2 --slots 1 --event-log log sluice-scenarios waiting 2>/dev/null &
eventually grep -qs task_ended log
kill -TERM $!
wait $! || true
expect_status 0 sluice report log
expect_in out 'stopped early'

echo 'results of a year' >precious
expect_status 1 sluice run -n 2 --event-log precious sluice-scenarios shape
expect_in err 'precious exists and is not an event log'
expect_equal 'results of a year' "$(cat precious)"
expect_status 1 sluice run --event-log missing/log sluice-scenarios shape
expect_in err 'missing/log: No such file'
expect_status 0 sluice run --event-log /dev/full sluice-scenarios many-tasks 3 3
expect_equal 1 "$(grep -c 'goes on without it' err)"
expect_status 1 sluice report precious -o page.html
expect_in err 'precious is not an event log'
[[ ! -e page.html ]] || fail 'a page was written'
gzip -k log
expect_status 1 sluice report log.gz
expect_in err 'compressed'
sed 's/"format":1/"format":2/' log >later
expect_status 1 sluice report later
expect_in err 'format 2'
expect_status 2 sluice report log -o ./log
expect_in err 'the event log itself'
expect_status 1 sluice report log -o missing/page.html
expect_status 2 sluice run --ui=80 sluice-scenarios shape
expect_failure sluice run --ui --event-log /dev/null sluice-scenarios shape
expect_in err 'must be an ordinary file'
SLUICE_UI=on expect_status 0 plain_mpirun -n 2 sluice-scenarios shape
expect_in err 'which holds a secret, is in'

# get URL prints the whole answer.
get() {
  [[ $1 =~ ^http://127.0.0.1:([0-9]+)(.*) ]] || fail "'$1' is no address on the loopback interface"
  exec 3<>"/dev/tcp/127.0.0.1/${BASH_REMATCH[1]}"
  printf 'GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n' "${BASH_REMATCH[2]}" >&3
  cat <&3
  exec 3<&-
}
shows() { get "$1" >answer && grep -qF -- "$2" answer; }

umask 022
sluice run -n 2 --ui sluice-scenarios waiting >/dev/null 2>said &
eventually grep -qs 'ssh -N -L' said
if grep -q token said; then fail 'the token is in a file that others can read'; fi
expect_equal 600 "$(stat -c %a sluice-ui-*)"
url=$(cat sluice-ui-*)
eventually shows "${url/\?/data?}" '"done":3'
expect_in answer '"live":true'
shows "$url" 'waiting for go' || fail 'the page lacks the job'
for wrong in "${url%\?*}" "${url%\?*}data" "${url%?}" "${url%?}x"; do
  shows "$wrong" '403 Forbidden' || fail "$wrong was served"
done
[[ $url =~ :([0-9]+)/ ]]
expect_status 1 sluice run "--ui=${BASH_REMATCH[1]}" sluice-scenarios shape
expect_in err 'cannot serve the live page'
touch go
wait $!
expect_equal '' "$(find . -name 'sluice-ui-*')"

type -P script >/dev/null || skip 'there is no script(1) to make a terminal'
on_terminal() { TERM=xterm script --quiet --flush --return --command "$1" /dev/null </dev/null; }
for ranks in 1 3; do
  expect_equal '' "$(on_terminal "sluice run -n $ranks sluice-scenarios many-tasks 1 1")"
  rm -f go screen
  on_terminal "sluice run -n $ranks sluice-scenarios waiting" >screen &
  eventually grep -q '\[=======   \] 3/4 tasks, .* left' screen
  touch go
  wait $!
  expect_equal $'\e[Jdone\r' "$(tail -c 9 screen)" # the bars are erased before the result is printed
done
