#!/bin/sh
# Teach, train and ask with nothing but curl. Each folder in pictures/ is an object.
#
#     sh examples/curl.sh pictures/ question.jpg [MODEL]
set -eu
url=${ROBOSIGHT_URL:-http://127.0.0.1:8000}
model=${3:-default}

call() {
    # The key goes in through a pipe, since anyone on the machine can read a command line.
    printf 'Authorization: Bearer %s\n' "${ROBOSIGHT_API_KEY:-}" | curl -sS --fail-with-body -H @- \
        --url-query "model=$model" "$@"
    echo
}

for picture in "$1"/*/*; do
    meaning="label=$(basename "$(dirname "$picture")")"
    [ "$meaning" != label=_background ] || meaning=background=true
    call --url-query "$meaning" --data-binary "@$picture" "$url/v1/images"
done
call -d '{}' "$url/v1/train"
call --data-binary "@$2" "$url/v1/classify"
