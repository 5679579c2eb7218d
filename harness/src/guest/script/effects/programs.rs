//! What common programs are known to do.

use super::shell;

/// A shell starts no program for these.
const BUILT_IN: &str = ": [ cd echo exit export false kill printf pwd read set test true";
/// Programs that show their arguments, or what a folder's listing says of them.
const ONLY_LOOK: &str = "[ basename dirname du echo logger ls printf readlink realpath stat test which";
/// Programs that touch no files but those that they are given.
const KEEP_TO_ARGUMENTS: &str = "cat chmod cp cut date expr head id ln mkdir mv rm rmdir sed seq sleep sort tail tee \
                                 touch tr uname wc whoami";
/// Programs that start others, of which their command line says little.
const START_OTHERS: &str = ". cargo env find just make node nohup npm npx perl python python3 ruby source sudo timeout \
                            uv xargs";

fn is_among(programs: &str, command: &[String]) -> bool {
    programs.split(' ').any(|name| name == shell::program(command))
}

pub fn is_built_in(command: &[String]) -> bool {
    is_among(BUILT_IN, command)
}

pub fn only_looks(command: &[String]) -> bool {
    is_among(ONLY_LOOK, command)
}

pub fn keeps_to_arguments(command: &[String]) -> bool {
    is_built_in(command) || only_looks(command) || is_among(KEEP_TO_ARGUMENTS, command)
}

pub fn starts_others(command: &[String]) -> bool {
    let is_script = command[0].contains('/') && !keeps_to_arguments(command);
    is_script || shell::is_shell(command) || is_among(START_OTHERS, command)
}
