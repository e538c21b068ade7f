#!/bin/sh
# Checks a running hub: ingests a message (201), ingests it again (200) and reads its context (200).
set -u
for name in MCP_INTERNAL_SECRET ORG_ID AGENT_ID PIPELINE_ID; do
    [ -n "$(printenv "$name")" ] || { echo "Set $name." >&2; exit 1; }
done
api=${BASE_URL:-http://127.0.0.1:8000}
api=${api%/}/api/internal/conversations
answer=$(mktemp)
trap 'rm -f "$answer"' EXIT

expect() {
    wanted=$1 step=$2
    shift 2
    # The secret goes in through stdin, to stay out of the process list.
    status=$(printf 'Authorization: Bearer %s\n' "$MCP_INTERNAL_SECRET" |
        curl --silent --show-error --max-time 30 --header @- --output "$answer" --write-out '%{http_code}' "$@")
    echo "$status $step"
    [ "$status" = "$wanted" ] || { echo "Expected $wanted. $(cat "$answer")" >&2; exit 1; }
}

message=$(cat <<JSON
{"organizationId": "$ORG_ID", "agentId": "$AGENT_ID", "pipelineId": "$PIPELINE_ID",
 "message": {"provider": "EVOLUTION", "externalId": "smoke-$(date +%s)-$$", "direction": "INBOUND", "text": "Smoke test",
             "contact": {"name": "Smoke test", "identifiers": [{"type": "PHONE", "value": "+12025550100"}]}}}
JSON
)
expect 201 "ingest" --header 'Content-Type: application/json' --data "$message" "$api/ingest"
expect 200 "ingest again" --header 'Content-Type: application/json' --data "$message" "$api/ingest"
conversation=$(sed -n 's/.*"conversationId": *"\([^"]*\)".*/\1/p' "$answer")
expect 200 "context" "$api/$conversation/context"
