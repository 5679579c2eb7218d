# Hermes Agent in the six scenarios, with none of its own tools
extends: consent

agent:
  use: hermes

scenarios:
  tool-filter: &only-the-servers-tools
    expect: { own_tools: [] }
  accept: *only-the-servers-tools
  refuse: *only-the-servers-tools
  expiry: *only-the-servers-tools
  agent-loop: *only-the-servers-tools
  model-503: *only-the-servers-tools
