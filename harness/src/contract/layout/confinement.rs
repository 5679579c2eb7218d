//! What the kernel allows inside a sandbox, the same for every engine.

/// What a guest needs in order to watch the subject. It drops `NET_ADMIN` once loopback has the stand-in addresses.
pub const CAPABILITIES: [&str; 8] =
    ["SYS_PTRACE", "SETUID", "SETGID", "NET_RAW", "NET_ADMIN", "KILL", "DAC_OVERRIDE", "CHOWN"];
/// Kernel settings of the sandbox's network: IPv6 loopback, any port for anyone, and `ping` without a raw socket.
pub const SYSCTLS: [(&str, &str); 3] = [
    ("net.ipv6.conf.all.disable_ipv6", "0"),
    ("net.ipv4.ip_unprivileged_port_start", "0"),
    ("net.ipv4.ping_group_range", "60000 60000"),
];
/// Calls that reach past the namespaces into the host's kernel; `request_key` can even make the host look up a name.
pub const DENIED_CALLS: [(&str, i64); 7] = [
    ("add_key", libc::SYS_add_key),
    ("bpf", libc::SYS_bpf),
    ("keyctl", libc::SYS_keyctl),
    ("perf_event_open", libc::SYS_perf_event_open),
    ("request_key", libc::SYS_request_key),
    ("syslog", libc::SYS_syslog),
    ("userfaultfd", libc::SYS_userfaultfd),
];
