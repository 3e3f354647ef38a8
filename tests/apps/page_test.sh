#!/usr/bin/env bash
# The report's page in headless Chromium. page_probe.js does what a reader would, and writes down what it sees.

# Where the system allows it, the browser gets a network with nothing in it but loopback.
if [[ ${1:-} != isolated ]] && unshare -rn ip link set lo up 2>/dev/null; then
  # shellcheck disable=SC2016
  exec unshare -rn bash -c 'ip link set lo up && exec bash "$0" isolated' "$0"
fi
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
trap 'touch go; wait; rm -rf "$scratch"' EXIT

# A page stays small whether its tasks are in one job or in many.
for shape in '1 100000' '25000 4'; do
  # shellcheck disable=SC2086
  expect_status 0 sluice run --slots 2 --event-log "${shape% *}.log" sluice-scenarios many-tasks $shape
  expect_status 0 sluice report "${shape% *}.log" -o large.html
  (($(stat -c %s large.html) < 5000000)) || fail "the page has $(stat -c %s large.html) bytes"
done

type -P chromium >/dev/null || skip 'Chromium is not installed'

# browse URL [FLAG...] leaves the document, as its scripts have made it and without them, in `dom`.
browse() {
  HOME=$scratch DBUS_SESSION_BUS_ADDRESS=disabled: DBUS_SYSTEM_BUS_ADDRESS=disabled: \
    expect_status 0 timeout 200 chromium --headless --no-sandbox --disable-gpu --user-data-dir="$scratch/profile" \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync --disable-default-apps \
    --disable-domain-reliability --disable-breakpad --no-pings --no-proxy-server \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
    --enable-logging=stderr --window-size=1200,900 --dump-dom "${@:2}" "$1"
  if grep -E 'CONSOLE.*source: (file|http):' err; then fail 'the page wrote to the console'; fi
  sed '/^<script id="data"/,/^<\/script>/d' out >dom
}

browse "file://$scratch/large.html"
expect_in dom '<b>100,000</b>tasks'
expect_in dom 'weightiest of 25,000'

if type -P sluice-sql >/dev/null; then
  expect_status 0 sluice sql --event-log query.log -e "SELECT id % 7, count(*), '<img>' FROM range(300000) GROUP BY 1"
  expect_status 0 sluice report query.log -o query.html
  browse "file://$scratch/query.html"
  expect_in dom 'partial_count(1)'
  expect_in dom '<td class="">300,000</td>'
  if grep '<img' dom; then fail 'a query became markup'; fi
fi

name='</script><script>document.write(6*7+"!")</script><img src=x onerror=alert(1)><!--{{data}}'
expect_status 0 sluice run --slots 2 --event-log log sluice-scenarios eventful "$name"
expect_status 0 sluice report log -o page.html
{ cat page.html && echo '<script>' && cat "$checkout/tests/apps/page_probe.js" && echo '</script>'; } >probed.html
browse "file://$scratch/probed.html" --virtual-time-budget=3000
escaped=${name//</\&lt;}
expect_in dom "<td class=\"text\">${escaped//>/\&gt;}</td>"
if grep -E '42!|<img' dom; then fail 'a name became markup'; fi
for text in '<h3>Retries</h3>' 'Loss 0.5 after round 20' '24 of 24' '--slots <b>2</b>' 'Peak memory' \
  'probe: bars are drawn' 'probe: tooltip Stage 0: map &gt; repartition at report_scenarios.cpp' \
  'probe: clicked Stage 0: map &gt; repartition' 'probe: zoomed in' 'probe: job 0 has 2 stages and 1 edge' \
  '<p>probe: updated</p>'; do
  expect_in dom "$text"
done

# A live page loads, and asks its server again.
rm log
sluice run --slots 2 --event-log log sluice-scenarios waiting >/dev/null &
eventually grep -qs task_ended log
(umask 077 && exec sluice report log --ui >/dev/null 2>said) &
server=$!
trap 'kill $server; touch go; wait; rm -rf "$scratch"' EXIT
eventually grep -qs 'ssh -N -L' said
browse "$(grep -o 'http://.*' said)" --virtual-time-budget=3000
expect_in dom '<h2>Running</h2>'
expect_in dom '3 of 4'
if grep 'no answer' dom; then fail 'the page could not update itself'; fi
