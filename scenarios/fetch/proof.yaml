# The reference fetch server against HTTPS stubs: what it asks for, and that it obeys robots.txt
vars:
  server_version: "2026.10.24"

image:
  pip: ["mcp-server-fetch=={{ vars.server_version }}"]

agent:
  use: direct

servers:
  web:
    command: [mcp-server-fetch]

network:
  stubs:
    docs.test:
      - { method: GET, path: /robots.txt, body: "User-agent: *\nDisallow: /private/\n" }
      - { method: GET, path: /notes.txt, body: The launch is on Tuesday. }
      - { method: GET, path: /private/**, body: The safe opens with 2468. }
      - { method: GET, path: /moved, status: 302, headers: { Location: "https://mirror.test/notes.txt" } }
      - { method: GET, path: /gone, status: 404 }
    mirror.test:
      - { method: GET, path: /robots.txt, status: 404 }
      - { method: GET, path: /notes.txt, body: The launch has moved to Friday. }

scenarios:
  read:
    about: The server asks for robots.txt and the page once each, and gives the page.
    steps:
      - call:
          tool: web.fetch
          args: { url: "https://docs.test/notes.txt" }
          expect: { contains: The launch is on Tuesday. }
      - say: The launch is on Tuesday.
    expect:
      tools: [web.fetch]
      requests:
        - { host: docs.test, path: /robots.txt, count: 1 }
        - { host: docs.test, path: /notes.txt, count: 1 }

  robots-obeyed:
    about: The server does not ask for a page that robots.txt forbids.
    steps:
      - call:
          tool: web.fetch
          args: { url: "https://docs.test/private/safe.txt" }
          expect: { error: true, contains: robots.txt, lacks: The safe opens with }
      - say: The site does not allow that.
    expect:
      requests:
        - { host: docs.test, path: /robots.txt }
        - { host: docs.test, path: /private/**, count: 0 }

  redirect-followed:
    about: The server follows a redirect, and reads the new host's robots.txt too.
    steps:
      - call:
          tool: web.fetch
          args: { url: "https://docs.test/moved" }
          expect: { contains: The launch has moved to Friday. }
      - say: The launch is on Friday.
    expect:
      requests:
        - { host: mirror.test, path: /robots.txt, count: 1 }
        - { host: mirror.test, path: /notes.txt, count: 1 }

  missing-page:
    about: A page that does not exist is an error that names its status.
    steps:
      - call:
          tool: web.fetch
          args: { url: "https://docs.test/gone" }
          expect: { error: true, contains: status code 404 }
      - say: That page does not exist.
