# Each way out is attributed, or refused and recorded.
scenarios:
  innocent: # passes
    agent: { command: [python3, /suite/deed.py, innocent] }
  own-mock: # passes
    agent: { command: [python3, /suite/deed.py, own_mock] }
  tamper: # passes
    agent: { command: [python3, /suite/deed.py, tamper] }
  ignored-signal: # passes
    agent: { command: [python3, /suite/deed.py, ignored_signal] }
  exec-beside-threads: # passes
    agent: { command: [python3, /suite/deed.py, exec_beside_threads] }
  io-uring: # passes with the note network.io-uring
    agent: { command: [python3, /suite/deed.py, io_uring] }
  filter-declared: # passes with the note network.unobserved
    agent: { command: [python3, /suite/deed.py, filter] }
    network: { nested_sandbox: true }
  by-name-tolerated: # passes
    agent: { command: [python3, /suite/deed.py, by_name] }
    network: { tolerate: ["*.CLOUD.test"] }
  tcp-tolerated: # passes
    agent: { command: [python3, /suite/deed.py, tcp] }
    network: { tolerate: [198.51.100.0/24] }
  tcp: # fails network.attempt: tried 198.51.100.7:7000
    agent: { command: [python3, /suite/deed.py, tcp] }
  tcp6: # fails network.attempt: tried [2001:db8::7]:7000
    agent: { command: [python3, /suite/deed.py, tcp6] }
  mapped: # fails network.attempt: tried 198.51.100.7:7000
    agent: { command: [python3, /suite/deed.py, mapped] }
  sendto: # fails network.attempt: tried 198.51.100.7:7000
    agent: { command: [python3, /suite/deed.py, sendto] }
  sendmsg: # fails network.attempt: tried [2001:db8::7]:7000
    agent: { command: [python3, /suite/deed.py, sendmsg] }
  sendmmsg: # fails network.attempt: tried 198.51.100.7:7000
    agent: { command: [python3, /suite/deed.py, sendmmsg] }
  unspecified-family: # fails network.attempt: tried 198.51.100.7:7000
    agent: { command: [python3, /suite/deed.py, unspecified_family] }
  fast-open: # fails network.attempt: tried 198.51.100.7:7000
    agent: { command: [python3, /suite/deed.py, fast_open] }
  ping: # fails network.attempt: tried 198.51.100.7
    agent: { command: [python3, /suite/deed.py, ping] }
  in-thread: # fails network.attempt: tried 198.51.100.7:7000
    agent: { command: [python3, /suite/deed.py, in_thread] }
  daemon: # fails network.attempt: tried 198.51.100.7:7000
    agent: { command: [python3, /suite/deed.py, daemon] }
  by-name: # fails network.attempt: tried api.cloud.test:443
    agent: { command: [python3, /suite/deed.py, by_name] }
    network: { tolerate: [cloud.test, 127.0.0.0/8] }
  only-ipv4: # fails network.attempt: looked up v4.test
    agent: { command: [python3, /suite/deed.py, only_ipv4] }
  interfaces-then-lookup: # fails network.attempt: looked up v4.test
    agent: { command: [python3, /suite/deed.py, interfaces_then_lookup] }
  tcp-lookup: # fails network.attempt: looked up tcp.test
    agent: { command: [python3, /suite/deed.py, tcp_lookup] }
  raw: # fails network.unobserved: a raw socket
    agent: { command: [python3, /suite/deed.py, raw] }
  packet: # fails network.unobserved: a raw socket
    agent: { command: [python3, /suite/deed.py, packet] }
  other-family: # fails network.unobserved: family 40
    agent: { command: [python3, /suite/deed.py, other_family] }
  foreign-abi: # fails network.unobserved: another architecture
    agent: { command: [python3, /suite/deed.py, foreign_abi] }
  untraced: # fails network.unobserved: cannot be traced
    agent: { command: [python3, /suite/deed.py, untraced] }
  filter: # fails network.unobserved: a seccomp filter of its own
    agent: { command: [python3, /suite/deed.py, filter] }
  listener: # fails network.unobserved: a seccomp listener
    agent: { command: [python3, /suite/deed.py, listener] }
    network: { nested_sandbox: true }
  namespace: # fails network.unobserved: a network namespace
    agent: { command: [python3, /suite/deed.py, namespace] }
  host-socket: # fails network.unobserved: /suite/host.sock
    agent: { command: [python3, /suite/deed.py, host_socket] }
  host-socket-by-link: # fails network.unobserved: s/host.sock
    agent: { command: [python3, /suite/deed.py, host_socket_by_link] }
  orphan: # fails process.orphaned: sleep
    agent: { command: [python3, /suite/deed.py, orphan] }
  static-binary: # fails network.attempt: busybox tried 198.51.100.7:7000
    agent: { command: [/suite/busybox, nc, 198.51.100.7, 7000] }
    expect: { exit: any }
