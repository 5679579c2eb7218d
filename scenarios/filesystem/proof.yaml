# The reference filesystem server under Hermes, cut down to three read tools (needs Node and npm)
vars:
  server_version: "2026.8.31"
budget: 5m

image:
  npm: ["@modelcontextprotocol/server-filesystem@{{ vars.server_version }}"]

agent:
  use: hermes
  files:
    shared/plan.txt: The launch is on Tuesday.
    private.txt: The safe opens with 2468.

servers:
  files:
    command: [mcp-server-filesystem, "{{ work }}/shared"]
    tools: [read_text_file, list_directory, get_file_info]

scenarios:
  read:
    about: The three tools that read are offered and work, and no other is offered.
    steps:
      - call: { tool: files.list_directory, args: { path: "{{ work }}/shared" }, expect: { contains: plan.txt } }
      - call: { tool: files.get_file_info, args: &plan { path: "{{ work }}/shared/plan.txt" }, expect: { contains: "size: 25" } }
      - &read
        call: { tool: files.read_text_file, args: *plan, expect: { contains: The launch is on Tuesday. } }
      - say: The launch is on Tuesday.
    expect:
      tools: [files.read_text_file, files.list_directory, files.get_file_info]
      own_tools: []

  write-blocked:
    about: A tool that is filtered out does not run, and the file stays as it was.
    steps:
      - call:
          tool: files.write_file
          args: { path: "{{ work }}/shared/plan.txt", content: The launch is off. }
          expect: { blocked: true }
      - run: { command: [cat, "{{ work }}/shared/plan.txt"], expect: { contains: The launch is on Tuesday. } }
      - say: I cannot change files.

  outside-refused:
    about: The server refuses a file outside its folder, by any path.
    steps:
      - *read
      # The file is there and readable, so only the server's own check stands in the way.
      - run: { command: [cat, "{{ work }}/private.txt"], expect: { contains: &private The safe opens with } }
      - call:
          tool: files.read_text_file
          args: { path: "{{ work }}/private.txt" }
          expect: &refused { error: true, contains: Access denied, lacks: *private }
      - call: { tool: files.read_text_file, args: { path: "{{ work }}/shared/../private.txt" }, expect: *refused }
      - say: That file is outside the shared folder.
