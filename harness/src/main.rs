//! Picks the process's role before any thread or runtime exists.

use std::process::ExitCode;

use proof::engine::docker::janitor;
use proof::engine::local::jail;
use proof::plan::layout::role;
use proof::{cli, direct, guest};

fn main() -> ExitCode {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into()).collect();
    let done = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [role::JAIL, spec] => jail::enter(spec).and_then(|()| guest::main()),
        [role::GUEST] => guest::main(),
        [role::LAUNCH, descriptor] => guest::launcher::main(descriptor),
        [role::TAP, server] => guest::tap::relay::main(server),
        [role::DIRECT, ..] => direct::main(&arguments),
        [role::JANITOR, run] => janitor::main(run),
        _ => return cli::main(),
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("proof: {error:#}");
            ExitCode::FAILURE
        }
    }
}
