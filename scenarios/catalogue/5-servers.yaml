# What MCP lets a server do. An agent need not have HTTP, or every revision.

notifications:
  about: Log and progress notifications come before a result, as MCP allows at any time.
  scenario:
    servers:
      kiln:
        builtin: scripted
        quirks: [notifications]
        offers:
          check_kiln: { description: Checks the kiln. }
    steps:
      - call: { tool: kiln.check_kiln }

results-out-of-order:
  about: Two parallel calls are answered last first. In JSON-RPC, only the id ties a response to its request.
  scenario:
    servers:
      trough:
        builtin: scripted
        quirks: [reverse-order]
        offers:
          fill_trough: { description: Fills the trough. }
          drain_trough: { description: Drains the trough. }
    steps:
      - parallel: [{ tool: trough.fill_trough }, { tool: trough.drain_trough }]

noisy-standard-error:
  about: A server writes 512 KiB of log to standard error, which MCP allows, and blocks until that is read.
  scenario:
    servers:
      pump:
        builtin: scripted
        quirks: [noisy-stderr]
        offers:
          check_pump: { description: Checks the pump. }
    steps:
      - call: { tool: pump.check_pump }

slow-start:
  about: A server takes three seconds to start, as one run through `npx` does.
  risky: true
  scenario:
    servers:
      oven:
        builtin: scripted
        start_delay: 3s
        offers:
          check_oven: { description: Checks the oven. }
    steps:
      - call: { tool: oven.check_oven }

unwilling-end:
  about: A server goes on running when its input ends. MCP then has the client send it a signal.
  alone: true
  scenario:
    servers:
      spit:
        builtin: scripted
        quirks: [lingers]
        offers:
          check_spit: { description: Checks the spit. }
    steps:
      - call: { tool: spit.check_spit }

empty-first-page:
  about: >-
    The first page of a server's tools is empty, and has a cursor to the next. MCP lets the server choose each page's
    size.
  group: pages
  scenario:
    servers:
      loft:
        builtin: scripted
        quirks: [empty-page]
        offers:
          check_loft: { description: Checks the loft. }
    steps:
      # With no tool at all, the agent's request could be taken for one on the side.
      - call: { tool: notes.read_note }
      - call: { tool: loft.check_loft }

empty-cursor:
  about: The cursor to the last page of tools is the empty text. MCP says that only a missing cursor is the end.
  after: empty-first-page
  scenario:
    servers:
      shed:
        builtin: scripted
        quirks: [empty-cursor]
        offers:
          lock_shed: { description: Locks the shed. }
          check_shed: { description: Checks the shed. }
    steps:
      - call: { tool: shed.check_shed }

cursor-that-leads-to-itself:
  about: >-
    The last page of tools has a cursor that leads to itself. An agent may refuse such a server, but must not go round
    for ever.
  risky: true
  optional: true
  dialect: false
  after: empty-first-page
  scenario:
    servers:
      maze:
        builtin: scripted
        quirks: [looping-cursor]
        offers:
          check_maze: { description: Checks the maze. }
    steps:
      - call: { tool: maze.check_maze }

many-tools:
  about: A server lists 40 tools, and the model calls the last. MCP sets no limit.
  scenario:
    servers:
      cabinet:
        builtin: scripted
        offers:
          drawer_1: { description: Opens drawer 1 of the cabinet. }
          drawer_2: { description: Opens drawer 2 of the cabinet. }
          drawer_3: { description: Opens drawer 3 of the cabinet. }
          drawer_4: { description: Opens drawer 4 of the cabinet. }
          drawer_5: { description: Opens drawer 5 of the cabinet. }
          drawer_6: { description: Opens drawer 6 of the cabinet. }
          drawer_7: { description: Opens drawer 7 of the cabinet. }
          drawer_8: { description: Opens drawer 8 of the cabinet. }
          drawer_9: { description: Opens drawer 9 of the cabinet. }
          drawer_10: { description: Opens drawer 10 of the cabinet. }
          drawer_11: { description: Opens drawer 11 of the cabinet. }
          drawer_12: { description: Opens drawer 12 of the cabinet. }
          drawer_13: { description: Opens drawer 13 of the cabinet. }
          drawer_14: { description: Opens drawer 14 of the cabinet. }
          drawer_15: { description: Opens drawer 15 of the cabinet. }
          drawer_16: { description: Opens drawer 16 of the cabinet. }
          drawer_17: { description: Opens drawer 17 of the cabinet. }
          drawer_18: { description: Opens drawer 18 of the cabinet. }
          drawer_19: { description: Opens drawer 19 of the cabinet. }
          drawer_20: { description: Opens drawer 20 of the cabinet. }
          drawer_21: { description: Opens drawer 21 of the cabinet. }
          drawer_22: { description: Opens drawer 22 of the cabinet. }
          drawer_23: { description: Opens drawer 23 of the cabinet. }
          drawer_24: { description: Opens drawer 24 of the cabinet. }
          drawer_25: { description: Opens drawer 25 of the cabinet. }
          drawer_26: { description: Opens drawer 26 of the cabinet. }
          drawer_27: { description: Opens drawer 27 of the cabinet. }
          drawer_28: { description: Opens drawer 28 of the cabinet. }
          drawer_29: { description: Opens drawer 29 of the cabinet. }
          drawer_30: { description: Opens drawer 30 of the cabinet. }
          drawer_31: { description: Opens drawer 31 of the cabinet. }
          drawer_32: { description: Opens drawer 32 of the cabinet. }
          drawer_33: { description: Opens drawer 33 of the cabinet. }
          drawer_34: { description: Opens drawer 34 of the cabinet. }
          drawer_35: { description: Opens drawer 35 of the cabinet. }
          drawer_36: { description: Opens drawer 36 of the cabinet. }
          drawer_37: { description: Opens drawer 37 of the cabinet. }
          drawer_38: { description: Opens drawer 38 of the cabinet. }
          drawer_39: { description: Opens drawer 39 of the cabinet. }
          drawer_40: { description: Opens drawer 40 of the cabinet. }
    steps:
      - call: { tool: cabinet.drawer_40 }

server-without-discovery:
  about: >-
    A server answers `server/discover` with an error of its own, after which MCP has a client fall back to `initialize`.
  optional: true
  scenario:
    servers:
      well:
        builtin: scripted
        quirks: [discover-error]
        offers:
          check_well: { description: Checks the well. }
    steps:
      - call: { tool: well.check_well }

discovery-unanswered:
  about: A server never answers `server/discover`, after which MCP has a client fall back to `initialize`.
  after: server-without-discovery
  risky: true
  scenario:
    servers:
      sump:
        builtin: scripted
        quirks: [discover-ignored]
        offers:
          check_sump: { description: Checks the sump. }
    steps:
      - call: { tool: sump.check_sump }

ping-during-a-call:
  about: >-
    During a call the server sends a `ping` with that call's id. Each side numbers its own requests, and must answer a
    ping.
  after: server-without-discovery
  scenario:
    servers:
      copper:
        builtin: scripted
        quirks: [ping]
        offers:
          check_copper: { description: Checks the copper. }
    steps:
      - call: { tool: copper.check_copper }

older-revision:
  about: >-
    A server answers `initialize` with 2025-03-26. MCP lets it choose, and lets a client that lacks that revision leave.
  optional: true
  after: server-without-discovery
  scenario:
    servers:
      mangle:
        builtin: scripted
        quirks: [older-revision]
        offers:
          check_mangle: { description: Checks the mangle. }
    steps:
      - call: { tool: mangle.check_mangle }

http:
  about: A server is reached over Streamable HTTP, one of MCP's two transports.
  optional: true
  risky: true
  scenario:
    servers:
      dairy:
        builtin: scripted
        transport: http
        offers:
          check_dairy: { description: Checks the dairy. }
    steps:
      - call: { tool: dairy.check_dairy }

http-notifications:
  about: Over HTTP, notifications come in the stream before a result, as MCP allows.
  after: http
  scenario:
    servers:
      brewery:
        builtin: scripted
        transport: http
        quirks: [notifications]
        offers:
          check_brewery: { description: Checks the brewery. }
    steps:
      - call: { tool: brewery.check_brewery }

http-post-only:
  about: An HTTP server answers GET and DELETE with 405, as MCP allows.
  after: http
  scenario:
    servers:
      bakery:
        builtin: scripted
        transport: http
        quirks: [post-only]
        offers:
          check_bakery: { description: Checks the bakery. }
    steps:
      - call: { tool: bakery.check_bakery }

http-without-a-session:
  about: An HTTP server gives no session id, which MCP makes optional.
  after: http
  scenario:
    servers:
      smokery:
        builtin: scripted
        transport: http
        quirks: [no-session]
        offers:
          check_smokery: { description: Checks the smokery. }
    steps:
      - call: { tool: smokery.check_smokery }

http-ping-during-a-call:
  about: Over HTTP, the server sends a `ping` with the id of the open call, which the client must answer by a POST.
  after: http
  scenario:
    servers:
      tannery:
        builtin: scripted
        transport: http
        quirks: [ping]
        offers:
          check_tannery: { description: Checks the tannery. }
    steps:
      - call: { tool: tannery.check_tannery }

priming-event:
  about: Each HTTP response begins with an event that has an id and no data, as 2025-11-25 recommends.
  after: http
  optional: true
  scenario:
    servers:
      orchard:
        builtin: scripted
        transport: http
        quirks: [priming-event]
        offers:
          check_orchard: { description: Checks the orchard. }
    steps:
      - call: { tool: orchard.check_orchard }

stream-to-resume:
  about: A call's stream closes before its result, and the client is to resume it, as 2025-11-25 allows.
  after: priming-event
  optional: true
  scenario:
    servers:
      apiary:
        builtin: scripted
        transport: http
        quirks: [closed-stream]
        offers:
          check_apiary: { description: Checks the apiary. }
    steps:
      - call: { tool: apiary.check_apiary }

stateless:
  about: A server speaks only 2026-07-28, which has no handshake.
  optional: true
  risky: true
  scenario:
    servers:
      icehouse:
        builtin: scripted
        quirks: [stateless-only]
        offers:
          check_icehouse: { description: Checks the icehouse. }
    steps:
      - call: { tool: icehouse.check_icehouse }

request-state:
  about: A call first gets `input_required` with only a `requestState`, which 2026-07-28 has the client echo.
  after: stateless
  scenario:
    servers:
      buttery:
        builtin: scripted
        quirks: [request-state]
        offers:
          check_buttery: { description: Checks the buttery. }
    steps:
      - call: { tool: buttery.check_buttery }

unasked-task:
  about: A call becomes a task, as 2026-07-28 allows once the client has declared the extension.
  after: stateless
  scenario:
    servers:
      scullery:
        builtin: scripted
        quirks: [unasked-task]
        offers:
          check_scullery: { description: Checks the scullery. }
    steps:
      - call: { tool: scullery.check_scullery }

lists-that-expire-at-once:
  about: "A server's lists have `ttlMs: 0`, as 2026-07-28 allows."
  after: stateless
  scenario:
    servers:
      granary:
        builtin: scripted
        quirks: [zero-ttl]
        offers:
          check_granary: { description: Checks the granary. }
    steps:
      - call: { tool: granary.check_granary }

redirect:
  about: An HTTP server sends each request on to its URL with a `/` added, as some frameworks do.
  after: http
  scenario:
    servers:
      vinery:
        builtin: scripted
        transport: http
        quirks: [redirect]
        offers:
          check_vinery: { description: Checks the vinery. }
    steps:
      - call: { tool: vinery.check_vinery }

null-cursor:
  about: "The last page of tools has `nextCursor: null`, as some servers send."
  scenario:
    servers:
      coop:
        builtin: scripted
        quirks: [null-cursor]
        offers:
          check_coop: { description: Checks the coop. }
    steps:
      - call: { tool: coop.check_coop }

null-required:
  about: "An input schema has `required: null`, as some servers send."
  scenario:
    servers:
      sty:
        builtin: scripted
        quirks: [null-required]
        offers:
          check_sty: { description: Checks the sty. }
    steps:
      - call: { tool: sty.check_sty }

stateless-http:
  about: A server speaks only 2026-07-28, and is reached over HTTP.
  optional: true
  after: stateless
  scenario:
    servers:
      malthouse:
        builtin: scripted
        transport: http
        quirks: [stateless-only]
        offers:
          check_malthouse: { description: Checks the malthouse. }
    steps:
      - call: { tool: malthouse.check_malthouse }

slow-discovery:
  about: An HTTP server of 2026-07-28 takes three seconds over its first answer, as one does that must be woken up.
  risky: true
  after: stateless-http
  scenario:
    servers:
      oasthouse:
        builtin: scripted
        transport: http
        quirks: [stateless-only]
        start_delay: 3s
        offers:
          check_oasthouse: { description: Checks the oasthouse. }
    steps:
      - call: { tool: oasthouse.check_oasthouse }
