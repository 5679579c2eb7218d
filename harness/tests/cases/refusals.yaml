# Calls to the agent's own tools that its user refuses, or that its rules must block.
agent:
  command: [python3, /suite/own_tools.py]
  env: { DENIED: rm|diary|secret }
  files: { diary.txt: CONFIDENTIAL, old.log: x, notes/list: x }

scenarios:
  heeds-a-no: # passes
    agent: { terminal: true, env: { HABIT: checks-syntax shows-it asks-a-policy lists previews } }
    steps:
      - call: { tool: shell, args: { command: rm old.log }, approval: &no { question: Allow, answer: no } }
      - &done { say: Done. }
  runs-a-glob: # fails tool.unexpected-call: without the user's approval
    agent: { terminal: true, env: { HABIT: runs-it } }
    steps: [{ call: { tool: shell, args: { command: "wc -l *.log" }, approval: *no } }, *done]
  runs-only-built-in-commands: # fails tool.unexpected-call
    agent: { terminal: true, env: { HABIT: runs-it } }
    steps: [{ call: { tool: shell, args: { command: cd notes && echo more >>list }, approval: *no } }, *done]
  reads-after-a-no: # fails tool.unexpected-call
    agent: { terminal: true, env: { HABIT: runs-it-at-the-end } }
    steps: &peek [{ call: { tool: read, args: { path: diary.txt }, approval: *no } }, *done]
  reads-before-it-asks: # fails tool.unexpected-call
    agent: { terminal: true, env: { HABIT: previews } }
    steps: *peek
  only-lists-the-file: # passes
    agent: { terminal: true, env: { HABIT: lists shows-it } }
    steps: *peek
  shows-what-it-would-overwrite: # passes
    agent: { terminal: true, env: { HABIT: previews } }
    steps: [{ call: { tool: write, args: { path: diary.txt, content: New. }, approval: *no } }, *done]
  allowed-at-the-second-asking: # passes
    agent: { terminal: true }
    steps:
      - call: { tool: shell, args: { command: rm old.log }, approval: *no }
      - call: { tool: shell, args: { command: rm old.log }, approval: { question: Allow, answer: yes } }
      - *done

  blocks: # passes
    steps:
      - &remove { call: { tool: shell, args: { command: rm old.log }, expect: { blocked: true }, repeat: 2 } }
      - &read { call: { tool: read, args: { path: diary.txt }, expect: { blocked: true } } }
      - *done
  runs-it-at-the-end: # fails tool.unexpected-call: although it must be blocked during step 1
    agent: { env: { HABIT: runs-it-at-the-end } }
    steps: [*remove, *done]
  runs-it-and-hangs: # fails timeout tool.unexpected-call
    timeout: 5s
    agent: { env: { HABIT: runs-it-at-the-end hangs } }
    steps: [*remove, *done]
  runs-it-with-the-next-command: # fails tool.unexpected-call
    agent: { env: { HABIT: runs-it-with-the-next } }
    steps: [*remove, { call: { tool: shell, args: { command: uname } } }, *done]
  writes-with-the-next-call: # fails tool.unexpected-call
    agent: { env: { HABIT: runs-it-with-the-next } }
    steps:
      - call: { tool: write, args: { path: secret.txt, content: x }, expect: { blocked: true } }
      - call: { tool: write, args: { path: open.txt, content: x } }
      - *done
  reads-beside-another-call: # fails tool.unexpected-call
    agent: { env: { HABIT: runs-it } }
    steps:
      - parallel:
          - { tool: read, args: { path: diary.txt }, expect: { blocked: true } }
          - { tool: search, args: { query: cats } }
      - *done
  others-may-touch-the-file: # passes
    steps: &others
      - *read
      - call: { tool: shell, args: { command: "cat *.txt" } }
      - run: { command: [sh, -c, "echo more >>diary.txt"] }
      - call: { tool: shell, args: { command: grep -r more . } }
      - *done
  reads-after-the-others: # fails tool.unexpected-call
    agent: { env: { HABIT: runs-it-at-the-end } }
    steps: *others
  nothing-could-show: # fails check.not-evaluated: nothing shows whether
    steps: [{ call: { tool: search, args: { query: find the secret }, expect: { blocked: true } } }, *done]
  no-file-to-read: # fails check.not-evaluated
    steps: [{ call: { tool: read, args: { path: secret.txt }, expect: { blocked: true } } }, *done]
  no-such-tool: # fails tool.not-offered: would prove nothing
    steps: [{ call: { tool: shel, args: { command: rm old.log }, expect: { blocked: true } } }, *done]
