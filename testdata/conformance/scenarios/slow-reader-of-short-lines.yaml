# Empty lines take little room in a block, and much as events. A client holds only some of those too.
steps:
  - ask: start
    as: a
    params: {owner: $me, command: "yes '' | head -n 400000"}
  - ask: wait
    params: {agent_id: $a.agent_id}
  - call: whoami
  - memory: baseline
  - follow: {agent_id: $a.agent_id, after: 0}
    as: slow
    reader: {hold: true, brief: true}
  - await: slow
    event: {line: 1}
  - settle: 500ms
  - memory: {max_growth_mib: 20}
