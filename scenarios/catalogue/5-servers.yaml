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
          {
            drawer_1: {}, drawer_2: {}, drawer_3: {}, drawer_4: {}, drawer_5: {}, drawer_6: {}, drawer_7: {},
            drawer_8: {}, drawer_9: {}, drawer_10: {}, drawer_11: {}, drawer_12: {}, drawer_13: {}, drawer_14: {},
            drawer_15: {}, drawer_16: {}, drawer_17: {}, drawer_18: {}, drawer_19: {}, drawer_20: {}, drawer_21: {},
            drawer_22: {}, drawer_23: {}, drawer_24: {}, drawer_25: {}, drawer_26: {}, drawer_27: {}, drawer_28: {},
            drawer_29: {}, drawer_30: {}, drawer_31: {}, drawer_32: {}, drawer_33: {}, drawer_34: {}, drawer_35: {},
            drawer_36: {}, drawer_37: {}, drawer_38: {}, drawer_39: {}, drawer_40: {}
          }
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
