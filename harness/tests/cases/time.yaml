# Waiting is skipped, work is not, and `expect.duration` holds the subject to its own clock.
time: virtual
limits: { events: 1000 }
agent: { command: ["true"] }
scenarios:
  hours: # passes
    agent: { command: [python3, /suite/waiter.py, hours] }
    expect: { duration: { min: 4h, max: 241m } }
  ticks: # passes
    agent: { command: [python3, /suite/waiter.py, ticks] }
  in-order: # passes
    agent: { command: [python3, /suite/waiter.py, in_order] }
  works: # passes
    agent: { command: [python3, /suite/waiter.py, works] }
  undumpable: # passes
    agent: { command: [python3, /suite/waiter.py, undumpable] }
  writes-later: # passes with the note time.real
    agent: { command: [python3, /suite/waiter.py, writes_later] }
  holds-a-lock-later: # passes with the note time.real
    agent: { command: [python3, /suite/waiter.py, holds_a_lock] }
  writes-first: # passes
    agent: { command: [python3, /suite/waiter.py, writes_first] }
  waits-for-disk-io: # passes with the note time.real
    agent: { command: [python3, /suite/waiter.py, waits_for_disk_io] }
  virtual-time-traps-waits: # passes
    agent: { command: [python3, /suite/waiter.py, stops_at_waits] }
    expect: { stdout: { contains: stopped } }
  real-time-traps-none: # passes
    time: real
    agent: { command: [python3, /suite/waiter.py, stops_at_waits] }
    expect: { stdout: { contains: untouched } }
  advance-fires-timers-on-time: # passes
    services: { diary: { command: [python3, /suite/waiter.py, keeps_a_diary], ready: { port: 7000 } } }
    steps:
      - clock: { advance: 1h }
      - run: { command: [python3, /suite/waiter.py, asks], expect: { contains: "[10, 20, 30]" } }
  advance-strides-over-frequent-timers: # passes
    services: { days: { command: [python3, /suite/waiter.py, ticks_and_tells], ready: { port: 7000 } } }
    steps: &month
      - clock: { advance: 720h }
      - run: { command: [python3, /suite/waiter.py, asks], expect: { contains: 30 days } }
  advance-moves-a-busy-process: # passes
    services: { days: { command: [python3, /suite/waiter.py, spins_and_tells], ready: { port: 7000 } } }
    steps: *month
  too-quick: # fails expectation: should take at least 2h
    agent: { command: [sleep, "3600"] }
    expect: { duration: { min: 2h } }
  too-slow: # fails expectation: still running after 30m
    agent: { command: [sleep, "3600"] }
    expect: { duration: { max: 30m } }
  too-slow-in-real-time: # fails expectation: still running after 300ms
    time: real
    agent: { command: [sleep, "3600"] }
    expect: { duration: { max: 300ms } }
  hangs: # fails expectation: would hang for ever
    agent: { command: [sleep, infinity] }
    expect: { duration: { max: 30m } }
  hangs-at-a-terminal: # fails expectation: would hang for ever
    agent: { command: [python3, /suite/waiter.py, awaits_a_first_byte] }
    expect: { duration: { max: 30m } }
  orphan-that-only-sleeps: # fails process.orphaned: sleep
    agent: { command: [sh, -c, "sleep 60 &"] }
    expect: { duration: { max: 1m } }

  # No scenario waits for its timeout because of what the agent does not read, or is never told.
  ends-with-typing-unread: # fails agent.exit step.not-reached
    time: real
    timeout: 30s
    agent: { terminal: true, command: [sh, -c, "stty raw; echo ready; sleep 1; exit 1"] }
    steps: [&ready { screen: { contains: ready } }, &long { type: "{{ 'y' * 100000 }}" }, { say: Never. }]
  reads-long-typing-late: # passes
    timeout: 30s
    agent: { terminal: true, command: [sh, -c, "stty raw -echo; echo ready; sleep 3600; head -c 100001 | tr -d y | od -c"] }
    steps: [*ready, *long, { screen: { contains: '0000000  \r', within: 2h } }]
  waits-after-a-wrong-screen: # fails expectation: the screen did not become as expected
    time: real
    timeout: 30s
    agent: { terminal: true, command: [sh, -c, "echo ready; read line"] }
    steps: [{ screen: { contains: steady, within: 500ms } }, { type: quit }]
  waits-after-a-failed-command: # fails expectation
    timeout: 30s
    agent: { terminal: true, command: [sh, -c, "echo ready; read line"] }
    steps: [*ready, { run: { command: ["false"] } }, { type: quit }]
