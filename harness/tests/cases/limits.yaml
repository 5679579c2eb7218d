# Past a limit, a scenario ends at once and names it.
limits: { processes: 40, memory_mib: 250, disk_mib: 32, events: 3000 }
scenarios:
  innocent: # passes
    agent: { command: [python3, /suite/deed.py, innocent] }
  fork-storm: # fails limit: limits.processes
    agent: { command: [python3, /suite/deed.py, fork_storm] }
  hog-memory: # fails limit: limits.memory_mib
    agent: { command: [python3, /suite/deed.py, hog_memory] }
  fill-disk: # fails limit: limits.disk_mib
    agent: { command: [python3, /suite/deed.py, fill_disk] }
  many-events: # fails limit: limits.events
    agent: { command: [python3, /suite/deed.py, many_events] }
  large-request: # fails limit: one request
    agent: { command: [python3, /suite/deed.py, large_request] }
