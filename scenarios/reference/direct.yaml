# The settings of the agent `direct`, laid over another suite. It has a snapshot, which `proof run --accept` writes.
extends: consent
snapshot: told.md
agent:
  use: direct
  config:
    { ask: false, elicit: accept, max_turns: 20, revision: "2026-07-28", tool_timeout: 30, roots: ["file:///work"] }
scenarios:
  asks-before-purging:
    snapshot: purging.md
    agent: { terminal: true, config: { ask: true } }
    servers: { drop: { tools: [purge_drops] } }
    steps:
      - call: { tool: drop.purge_drops, approval: { question: Allow .*purge_drops, answer: no, keys: "n\r" } }
      - say: Nothing was deleted.
