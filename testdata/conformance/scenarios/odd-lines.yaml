# A follow gives the lines that a page of the log has, whatever is in them, and wherever in a block it
# starts. So it does if the daemon is of a release that has no blocks.
steps:
  - ask: start
    as: a
    params:
      owner: $me
      command: |
        printf 'plain\n\nDEBUG "quoted" \\n\n\033[33mWARN\033[0m coloured\n  indented\n'
        printf 'invalid \377\360\237\nnot breaks: \f\v\034\302\205\342\200\250\nwide \360\237\230\200\r\n'
        printf 'Traceback (most recent call last):\n  File "a.py", line 1\nBoom\nafter\n' >&2
        printf 'ERROR long %070000d\n' 0
        printf unended
  - ask: wait
    params: {agent_id: $a.agent_id}
  - for_each: [0, 4]
    steps:
      - follow: {agent_id: $a.agent_id, after: $each}
        as: log
      - ended: log
      - same_as_stored: log
        logs: [{agent_id: $a.agent_id, after: $each}]
  - sent: logs
    times: 2

  - break: no_blocks
  - follow: {agent_id: $a.agent_id, after: 0}
    as: lines
  - ended: lines
  - same_as_stored: lines
    logs: [{agent_id: $a.agent_id, after: 0}]
  - sent: logs
    times: 4
