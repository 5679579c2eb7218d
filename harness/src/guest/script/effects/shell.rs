//! Enough of the shell's language to tell which programs a command starts.

use std::iter::Peekable;
use std::str::Chars;

use regex::{Regex, escape};

const SHELLS: [&str; 7] = ["sh", "bash", "dash", "ash", "ksh", "zsh", "fish"];
/// Words that may stand before a command's program.
const PREFIXES: [&str; 14] =
    ["!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "exec", "time"];

/// A program and its arguments.
pub type CommandLine = Vec<String>;

#[derive(Default)]
pub struct ShellScript {
    /// A shell's `-c` and `eval` are replaced by the commands that they run.
    pub commands: Vec<CommandLine>,
    /// The files after `<` and `>`.
    pub redirections: Vec<String>,
    pub has_background_job: bool,
}

pub fn program(command: &[String]) -> &str {
    command.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

pub fn is_shell(command: &[String]) -> bool {
    SHELLS.contains(&program(command))
}

fn has_option(command: &[String], letter: char) -> bool {
    command.iter().any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letter))
}

impl ShellScript {
    pub fn parse(text: &str) -> Self {
        let mut script = Self::default();
        script.add_text(text);
        script
    }

    pub fn of_command(command: &[String]) -> Self {
        let mut script = Self::default();
        script.add_command(command);
        script
    }

    fn add_text(&mut self, text: &str) {
        let mut rest = text.chars().peekable();
        let mut command = CommandLine::new();
        while let Some(next) = rest.peek().copied() {
            if !ends_word(next) {
                let word = take_word(&mut rest);
                let is_descriptor = word.parse::<u8>().is_ok() && matches!(rest.peek(), Some('<' | '>'));
                command.extend((!is_descriptor).then_some(word));
                continue;
            }
            rest.next();
            match next {
                '<' | '>' => self.add_redirection(&mut rest),
                '&' if rest.peek() == Some(&'>') => {}
                _ if next.is_whitespace() && next != '\n' => {}
                _ => {
                    self.has_background_job |= next == '&' && rest.next_if_eq(&'&').is_none();
                    self.add_command(&std::mem::take(&mut command));
                }
            }
        }
        self.add_command(&command);
    }

    fn add_redirection(&mut self, rest: &mut Peekable<Chars>) {
        let operator: String = std::iter::from_fn(|| rest.next_if(|next| "<>&| \t".contains(*next))).collect();
        let target = take_word(rest);
        if !operator.contains(['&', '<']) && !target.is_empty() {
            self.redirections.push(target);
        }
    }

    fn add_command(&mut self, words: &[String]) {
        let is_assignment = |word: &str| word.split_once('=').is_some_and(|(name, _)| !name.contains(['/', ' ']));
        let Some(start) = words.iter().position(|word| !PREFIXES.contains(&word.as_str()) && !is_assignment(word))
        else {
            return;
        };
        let command = &words[start..];
        let inline = (1..command.len())
            .find(|index| !command[*index].starts_with('-') && has_option(&command[..*index], 'c'))
            .filter(|_| is_shell(command));
        let options = &command[..inline.unwrap_or(command.len())];
        match inline {
            // It only checks the syntax.
            _ if is_shell(command) && has_option(options, 'n') => {}
            Some(index) => self.add_text(&command[index]),
            None if command[0] == "eval" => self.add_text(&command[1..].join(" ")),
            None => self.commands.push(command.to_vec()),
        }
    }
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || ";&|()<>`".contains(character)
}

/// Without its quotes.
fn take_word(rest: &mut Peekable<Chars>) -> String {
    let mut word = String::new();
    let mut quote = None;
    while let Some(next) = rest.next_if(|next| quote.is_some() || !ends_word(*next)) {
        match (next, quote) {
            _ if Some(next) == quote => quote = None,
            ('\'' | '"', None) => quote = Some(next),
            ('\\', None) => word.extend(rest.next().filter(|escaped| *escaped != '\n')),
            ('\\', Some('"')) => word.push(rest.next_if(|escaped| "\"\\$`".contains(*escaped)).unwrap_or('\\')),
            _ => word.push(next),
        }
    }
    word
}

/// Fits the command lines that a shell can make of one command.
pub struct CommandPattern(Regex);

impl CommandPattern {
    /// `expand` replaces the variables that are known. Nothing, if the command is too long for a regex.
    pub fn new(command: &[String], expand: impl Fn(&str) -> String) -> Option<Self> {
        let argument = |word: &String| {
            let expanded = expand(word);
            let glob = escape(&expanded).replace(r"\*", r"[^\x00]*").replace(r"\?", r"[^\x00]");
            match expanded.contains(['$', '{', '[']) {
                true => r"(\x00[^\x00]*)*".to_owned(),
                false if expanded.contains(['*', '?']) => format!(r"(\x00{}|(\x00{glob})+)", escape(word)),
                false => format!(r"\x00({}|{glob})", escape(word)),
            }
        };
        let arguments: String = command[1..].iter().map(argument).collect();
        // The kernel puts a script's interpreter, and one option, before the script's path.
        let before_name = r"(([^\x00]*\x00){0,2}[^\x00]*/)?";
        Regex::new(&format!("^{before_name}{}{arguments}$", escape(program(command)))).ok().map(Self)
    }

    pub fn fits(&self, command: &[String]) -> bool {
        self.0.is_match(&command.join("\0"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_commands_that_would_run() {
        let script = ShellScript::parse(r#"A=1 rm "a b" 2>&1 >>log && sh -lc 'eval "cat \"c d\""' | sh -n -c 'rm e'"#);
        assert_eq!(script.commands, [["rm", "a b"], ["cat", "c d"]]);
        assert_eq!(script.redirections, ["log"]);
        assert!(!script.has_background_job && ShellScript::parse("sleep 1 &").has_background_job);
    }

    #[test]
    fn a_pattern_fits_what_the_shell_expands() {
        let words = |line: &str| CommandLine::from_iter(line.split(' ').map(str::to_owned));
        let pattern = CommandPattern::new(&words("rm -f *.log"), str::to_owned).unwrap();
        for line in ["rm -f a.log b.log", "/bin/rm -f *.log", "/bin/sh /opt/rm -f a.log"] {
            assert!(pattern.fits(&words(line)), "{line}");
        }
        for line in ["rm -f a.tmp", "rm -f", "farm -f a.log", "notify rm -f a.log"] {
            assert!(!pattern.fits(&words(line)), "{line}");
        }
    }
}
