#!/usr/bin/env bash
# sluice-wordcount agrees with coreutils, and with the counts published beside the public texts.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
export LC_ALL=C

counted_by_coreutils() {
  sed '1s/^\xEF\xBB\xBF//' "$1" | tr -s ' \t\r\v\f' '\n' | grep -av '^$' | sort | uniq -c |
    awk '{ print $2 "\t" $1 }' | sort -t $'\t' -k2,2nr -k1,1
}

counted_by_coreutils "$checkout/LICENSE" >expected
{ printf '\xEF\xBB\xBF' && sed 's/$/\r/' "$checkout/LICENSE"; } | gzip >windows.txt.gz
for ranks in 1 3; do
  for file in "$checkout/LICENSE" windows.txt.gz; do
    expect_status 0 sluice run -n "$ranks" sluice-wordcount "$file" --top 0
    cmp expected out
  done
done
expect_status 0 sluice-wordcount "$checkout/LICENSE"
head -n 20 expected | cmp - out

touch empty
expect_status 0 sluice-wordcount empty
expect_equal '' "$(cat out)"
expect_status 1 sluice run -n 2 sluice-wordcount missing.txt
expect_in err missing.txt
expect_status 2 sluice-wordcount empty --top -1

need_shared_data
for text in "$data"/text/*.txt; do
  expect_status 0 sluice run -n 3 sluice-wordcount "$text" --top 0
  counted_by_coreutils "$text" | cmp - out
  tr -d ' \n' <"$text.expected.json" >published
  expect_in published "$(awk -F '\t' '{ total += $2 } NR <= 5 { top = top (NR > 1 ? "," : "") "[\"" $1 "\"," $2 "]" }
    END { printf "\"total\":%d,\"distinct\":%d,\"top\":[%s]", total, NR, top }' out)"
done
