# A coding agent that is installed from registries. The agent and its packages are made up.
vars: { defaults: false }
image:
  from: python:3.12-slim
  pip: [my-agent==1.4.0]
  npm: ["@my-org/notes-server@2.1.0"]
  node: "22"
  before: 2026-06-01
  scripts: false
  sources: { plugin: { repo: "https://git.example.com/plugin.git", commit: v2.0.1 } }
  inputs: [Dockerfile]
  setup: [pip install ./plugin]
agent:
  command: [my-agent, "{{ prompt }}"]
  login: [my-agent, mcp, login, "{{ server }}"]
  max_turns: 50
  has: [step-up]
  silence: { env: { DO_NOT_TRACK: "1" } }
  on_defaults: "{{ vars.defaults }}"
  tool_name: mcp__{{ server }}__{{ tool }}
  tools: { shell: { tool: run_command, args: { line: "{{ args.command }}" } } }
  deferred:
    names: 'Tool: (\w+)'
    search: { tool: find_tools }
    load: { tool: load_tool, args: { name: "{{ name }}" } }
    dispatch: { tool: use_tool, args: { name: "{{ name }}", input: "{{ args }}" } }
  side_requests: [Write a title]
  script_requests: [You are a planner]
  interactive:
    command: [my-agent, chat]
    resume: [my-agent, chat, --continue]
    ready: Type a message
    quit: /exit
    approval: { question: Allow this command, yes: "y\r", no: "n\r" }
network: { nested_sandbox: true }
servers:
  notes: { command: [notes-server], env: { NOTES_DIR: /tmp/notes } }
conversations:
  summary: { when: { system: Sum up }, optional: true, repeat: true, steps: [{ say: Nothing yet. }] }
scenarios:
  asks-first:
    interactive: true
    steps: [{ call: { tool: shell, args: { command: rm notes }, approval: { answer: no } } }, { say: Done. }]
  hears-its-helper:
    steps: [{ call: { tool: delegate, args: { task: Save a note. } } }, { say: Done. }]
    conversations:
      helper:
        when: { user: Save a note }
        steps: [{ call: { tool: notes.save, expect: { writes: [/tmp/notes/*] } } }, { say: Saved. }]
