#!/bin/sh
# A stand-in for an AI agent. It summarises a document a second, for ten
# minutes, and tells acpd how far it is and what it has spent.
total=${DOCUMENTS:-600}
done=0
while [ "$done" -lt "$total" ]; do
  done=$((done + 1))
  echo "INFO summarised document $done of $total"
  [ $((done % 10)) -ne 0 ] || echo "WARN document $done was cut to fit the context" >&2
  printf '{"acpd": {"progress": %se-4, "current_task": "document %s", "tokens_used": %s, "tool_calls": %s}}\n' \
    $((done * 10000 / total)) "$done" $((done * 350)) $((done / 4))
  sleep 1
done
