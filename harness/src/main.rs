//! Picks the process's role before any thread or runtime exists.

use std::process::ExitCode;

use proof::contract::layout::role;
use proof::host::cli;
use proof::host::engine::docker::janitor;
use proof::host::engine::local::jail;
use proof::{direct, guest};

fn main() -> ExitCode {
    proof::plumbing::debug_log::start();
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into()).collect();
    let done = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [role::JAIL, spec] => jail::enter(spec).and_then(|()| guest::main()),
        [role::GUEST] => guest::main(),
        [role::LAUNCH, descriptor] => guest::process::launcher::main(descriptor),
        [role::TAP, server] => guest::world::tap::relay::main(server),
        [role::BROWSER, .., link] => guest::world::oauth::browser::main(link),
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
