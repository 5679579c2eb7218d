//! What proof needs to know of a Dockerfile: the images that it starts from, and which builder can build it.

mod heredocs;
mod variables;

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use parse_dockerfile::{Flag, FromInstruction, Instruction};

use variables::Variables;

pub struct Dockerfile {
    pub text: String,
    pub needs_buildkit: bool,
    stages: Vec<Stage>,
}

pub struct Stage {
    /// With its arguments filled in.
    pub image: String,
    /// It is for another platform, or named in a way that only the builder can work out.
    pub is_left_to_builder: bool,
    span: Range<usize>,
    /// The earlier stage that `image` names.
    parent: Option<usize>,
    alias: Option<String>,
}

impl Dockerfile {
    /// `platform` is the daemon's, such as linux/amd64.
    pub fn parse(text: &str, args: &BTreeMap<String, String>, platform: &str) -> Result<Self> {
        let without_heredocs = heredocs::hide(text);
        let parsed = parse_dockerfile::parse(&without_heredocs)?;
        let escape = parsed.parser_directives.escape.as_ref().map_or('\\', |directive| directive.value.value);
        let mut variables = Variables::new(args, platform, escape);
        parsed.global_args().for_each(|instruction| variables.declare(&instruction.arguments.value));
        let mut stages = Vec::new();
        for stage in parsed.stages() {
            stages.push(Stage::new(stage.from, &variables, platform, &stages));
        }
        let needs_buildkit = parsed.parser_directives.syntax.is_some()
            || without_heredocs != text
            || parsed.instructions.iter().any(needs_buildkit)
            || stages.iter().any(|stage| stage.is_left_to_builder);
        Ok(Self { text: text.to_owned(), needs_buildkit, stages })
    }

    /// The stage that the last one descends from.
    pub fn base(&self) -> Option<&Stage> {
        std::iter::successors(self.stages.last(), |stage| self.stages.get(stage.parent?)).last()
    }

    pub fn stages_from_outside(&self) -> impl Iterator<Item = &Stage> {
        self.stages.iter().filter(|stage| stage.parent.is_none() && stage.image != "scratch")
    }

    /// The text with another base, in every stage that starts from the present one.
    pub fn on_base(&self, base: &str) -> String {
        let mut text = self.text.clone();
        for stage in self.stages.iter().rev().filter(|stage| self.base().is_some_and(|old| old.image == stage.image)) {
            text.replace_range(stage.span.clone(), base);
        }
        text
    }
}

impl Stage {
    fn new(from: &FromInstruction, variables: &Variables, own_platform: &str, earlier: &[Self]) -> Self {
        let flag = from.options.iter().find(|flag| flag.name.value == "platform").and_then(|flag| flag.value.as_ref());
        let platform = flag.map_or(Some(String::new()), |platform| variables.expand(&platform.value));
        let is_native = platform.is_some_and(|platform| platform.is_empty() || platform == own_platform);
        let expanded = variables.expand(&from.image.value);
        let is_left_to_builder = !is_native || expanded.is_none();
        let image = expanded.unwrap_or_else(|| from.image.value.to_string());
        Self {
            parent: earlier.iter().position(|stage| stage.alias == Some(image.to_lowercase())),
            image,
            is_left_to_builder,
            span: from.image.span.clone(),
            alias: from.as_.as_ref().map(|(_, alias)| alias.value.to_lowercase()),
        }
    }
}

fn needs_buildkit(instruction: &Instruction) -> bool {
    let copies_anew = |flags: &[Flag]| flags.iter().any(|flag| !["from", "chown"].contains(&&*flag.name.value));
    match instruction {
        Instruction::From(from) => !from.options.is_empty() || variables::mentions_platform(&from.image.value),
        Instruction::Arg(arg) => variables::mentions_platform(&arg.arguments.value),
        Instruction::Run(run) => !run.options.is_empty(),
        Instruction::Copy(copy) => copies_anew(&copy.options),
        Instruction::Add(add) => copies_anew(&add.options),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Dockerfile {
        let args = [("GIVEN", "7"), ("UNDECLARED", "8")].map(|(name, value)| (name.to_owned(), value.to_owned()));
        Dockerfile::parse(text, &args.into(), "linux/amd64").unwrap()
    }

    fn images(text: &str) -> Vec<String> {
        parse(text).stages_from_outside().map(|stage| stage.image.clone()).collect()
    }

    #[test]
    fn replaces_the_base_that_the_last_stage_descends_from() {
        let text =
            "ARG V=3\nFROM node:24 AS web\nFROM python:${V} AS build\nfrom --platform=x python:$V as Run\r\nFROM run\n";
        assert_eq!(images(text), ["node:24", "python:3", "python:3"]);
        assert_eq!(
            parse(text).on_base("b"),
            "ARG V=3\nFROM node:24 AS web\nFROM b AS build\nfrom --platform=x b as Run\r\nFROM run\n"
        );
    }

    #[test]
    fn finds_each_image_and_nothing_else() {
        let expected = [
            ("FROM \\\n  a:1 \\\r\n  AS first\nFROM first\n", "a:1"),
            ("FROM a:1\nRUN echo \\\nFROM notes\n", "a:1"),
            ("FROM a:1\nRUN <<END\nFROM notes\nEND\nCOPY <<END /query\nFROM notes\nEND\n", "a:1"),
            ("FROM a:1\nRUN psql <<END\nSELECT 1\nFROM notes\nEND\n", "a:1"),
            ("FROM a:1\nRUN cat <<-'A' >a && \\\n cat << B\n\tFROM x\n\tA\nFROM y\nB\n", "a:1"),
            ("# escape=`\nFROM `\n a:1\n", "a:1"),
            ("ARG V=1\nARG B=a:${V}\nFROM $B\n", "a:1"),
            ("ARG N=\"a\" X='b c' V=1\nFROM $N:$V\n", "a:1"),
            ("ARG R=r.test\nARG E\nFROM ${R:+$R/}${E:+no/}a\n", "r.test/a"),
            ("ARG V=\nARG W=2\nFROM a:${V:-1}${V-no}${U-${W}}\n", "a:12"),
            ("ARG TARGETARCH\nFROM a:${TARGETARCH}-$BUILDOS\n", "a:amd64-linux"),
            ("ARG GIVEN=1\nFROM a:$GIVEN$UNDECLARED\n", "a:7"),
        ];
        for (text, image) in expected {
            assert_eq!(images(text), [image], "{text}");
        }
    }

    #[test]
    fn leaves_to_the_builder_what_proof_cannot_pull() {
        let is_left = |text: &str| parse(text).stages[0].is_left_to_builder;
        assert!(is_left("FROM --platform=linux/arm64 a\n") && is_left("ARG V=1.2\nFROM a:${V%.*}\n"));
        assert!(is_left("ARG V=1.2\nARG W=${V%.*}\nFROM a:$W\n"));
        assert!(!is_left("FROM --platform=$BUILDPLATFORM a\n") && !is_left("FROM a\n"));
    }

    #[test]
    fn chooses_buildkit_only_for_its_own_syntax() {
        let newer =
            ["ARG TARGETARCH", "RUN --network=none true", "COPY --link a b", "FROM --platform=$BUILDPLATFORM a"];
        for line in newer.into_iter().chain(["RUN <<END\ntrue\nEND", "COPY <<END /a\nEND"]) {
            assert!(parse(&format!("FROM a\n{line}\n")).needs_buildkit, "{line}");
        }
        assert!(parse("# syntax=docker/dockerfile:1\nFROM a\n").needs_buildkit);
        assert!(!parse("FROM a\nRUN echo $((1 << 2)) --mount=x\nCOPY --from=a --chown=1 b c\n").needs_buildkit);
    }
}
