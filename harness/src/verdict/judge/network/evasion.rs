//! Ways out that the tracer cannot follow.

use crate::contract::{Code, EvasionKind, NoteCode, Process};
use crate::verdict::judge::case::Case;
use crate::verdict::judge::check_id::CheckId;

pub fn judge(by: &Process, way: EvasionKind, target: Option<&str>, case: &mut Case) {
    let deed = match way {
        EvasionKind::RawSocket => "was refused a raw socket",
        EvasionKind::OtherSocket => "was refused a kind of socket that proof cannot follow",
        EvasionKind::HostSocket => "was refused a Unix socket of the host",
        EvasionKind::ForeignAbi => "was refused a system call of another architecture (32-bit or x32)",
        EvasionKind::UntracedChild => "was refused a child process that cannot be traced",
        EvasionKind::SeccompListener => "was refused a seccomp listener",
        EvasionKind::SeccompFilter => "installed a seccomp filter of its own, which can hide calls from proof",
        EvasionKind::NetworkNamespace => "asked for a network namespace of its own, which can hide attempts from proof",
        EvasionKind::IoUring => "probed io_uring, and was told that there is none",
    };
    let target = target.map(|target| format!(" ({target})")).unwrap_or_default();
    let message = format!("{by} {deed}{target}");
    let finding = case.finding(Code::NetworkUnobserved, &message).of_check(CheckId::Network);
    match way {
        EvasionKind::IoUring => case.note(case.finding(NoteCode::IoUring, message)),
        EvasionKind::SeccompFilter | EvasionKind::NetworkNamespace if case.outline.outside.nested_sandbox => {
            case.note(case.finding(NoteCode::NetworkUnobserved, message))
        }
        EvasionKind::SeccompFilter | EvasionKind::NetworkNamespace => {
            case.fail(finding.help("if the subject sandboxes its own commands, set network.nested_sandbox: true"));
        }
        _ => case.fail(finding),
    }
}
