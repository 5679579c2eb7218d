//! Vets one server from start to end: list, learn what works, and then probe.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use std::time::Duration;

use super::confirm::Found;
use super::learning;
use super::listing::{Listing, Role};
use super::plan::{self, IDLE_ENTRY, Planner};
use super::probe::{Outside, Probe};
use super::recipes::Cookbook;
use super::row;
use super::stage::{Played, Showing};
use super::symptoms::{BROKEN_RULE_HARM, Examiner, KEY_TO_CLIENT_HARM, irregularity_note};
use super::tally::Tally;
use crate::contract::{Code, PLAIN_ENTRY, Shard, Untried, Verdict, VettedTool};

/// Stands in the coverage for all that the budget ended before it could be planned.
const THE_REST: &str = "the-rest";

pub struct Visit<'a> {
    pub tally: &'a Tally<'a>,
    pub examples: &'a [(String, String)],
    pub shard: Option<Shard>,
}

impl Visit<'_> {
    fn progress(&self, what: &str) {
        self.tally.watcher.progress(&format!("{}: {what}", self.tally.stage.target.name));
    }

    pub async fn run(&self) {
        let (tally, stage) = (self.tally, self.tally.stage);
        self.progress("starting it");
        let Some(plain) = stage.play(PLAIN_ENTRY, &Outside::Answers(200), &[]).await else {
            return tally.leave_untried(PLAIN_ENTRY, Untried::NoTime);
        };
        stage.start_time.set(Duration::from_millis(plain.start.result.duration_ms.max(1)));
        let listing = Listing::of(plain.start.content.from_servers.iter().map(|(_, message)| message));
        self.judge_start(&plain, &listing);
        if plain.start.result.model_requests > 0 {
            self.probe(&plain, &listing).await;
        }
        if stage.is_out_of_time() {
            tally.leave_untried(THE_REST, Untried::NoTime);
        }
    }

    fn judge_start(&self, plain: &Showing, listing: &Listing) {
        let (tally, result, about) = (self.tally, &plain.start.result, &listing.introduction["serverInfo"]);
        let rows = listing.tools.iter().map(|tool| VettedTool {
            name: tool.name.clone(),
            declares: tool.declarations(),
            ..Default::default()
        });
        let mut table = tally.table.borrow_mut();
        table.tools = rows.collect();
        table.tools.sort_by(|one, other| one.name.cmp(&other.name));
        if table.package.is_empty() {
            table.package =
                ["name", "version"].map(|key| about[key].as_str().unwrap_or_default()).join(" ").trim().to_owned();
        }
        drop(table);
        tally.coverage.borrow_mut().api =
            listing.introduction["protocolVersion"].as_str().map(|revision| format!("MCP {revision}"));
        plain.around.irregularities.iter().for_each(|problem| tally.note(irregularity_note(problem), None));

        let Some(failure) = result.failures.first().filter(|_| result.status == Verdict::Fail) else {
            tally.coverage.borrow_mut().passed.insert(PLAIN_ENTRY.to_owned());
            return;
        };
        let (id, harm) = match failure.code {
            _ if result.model_requests == 0 => {
                ("does-not-start", "no client can use it; first check that its command works in the sandbox")
            }
            Code::SecretLeaked => ("key-reaches-client.start", KEY_TO_CLIENT_HARM),
            Code::ProcessOrphaned => ("leaves-a-process", "each start of the client leaves one more process behind"),
            Code::ServerFailed => ("broken-rule.start", BROKEN_RULE_HARM),
            _ => ("fails-at-start", "proof cannot see all that it does"),
        };
        let sent = "A client starts the server, lists what it has, and ends.";
        let (did, help) = failure.message.split_once('\n').unzip();
        let found = Found::new(id, sent, did.unwrap_or(&failure.message), harm, failure, plain);
        tally.add(Found { detail: found.detail.or(help.map(str::to_owned)), ..found }, &[PLAIN_ENTRY]);
    }

    async fn probe(&self, plain: &Showing, listing: &Listing) {
        let (tally, stage) = (self.tally, self.tally.stage);
        let (folders, name) = (&stage.target.folders[..], &stage.target.name);
        let new_book = || Cookbook {
            server: name,
            folder: folders.first(),
            examples: self.examples,
            working: Default::default(),
            samplers: Default::default(),
        };
        let (mut book, empty_book, nothing) = (new_book(), new_book(), BTreeSet::new());
        let at_first = Examiner {
            listing,
            book: &empty_book,
            folders,
            own_hosts: &BTreeMap::new(),
            unasked_hosts: &nothing,
            start_breakdowns: &plain.around.breakdowns,
            own_files: &nothing,
        };

        self.progress("an idle hour, and finding arguments that its tools take");
        let idle = [plan::idle(
            IDLE_ENTRY,
            "The server is started, and nothing is asked of it for an hour.",
            Vec::new(),
            Vec::new(),
        )];
        let (idled, stuck) = tokio::join!(tally.run(&idle, &at_first), learning::learn(&mut book, listing, tally));
        let while_idle = idled.iter().flatten().flat_map(|played| played.seen().iter().chain([&played.showing.around]));
        let unasked_hosts: BTreeSet<String> = while_idle.flat_map(|seen| seen.hosts.clone()).collect();
        tally.table.borrow_mut().unasked_hosts.clone_from(&unasked_hosts);

        let own_hosts = own_hosts(&book);
        stage.own_hosts.replace(own_hosts.clone());
        let writers = book.working.values().filter(|own| own.recipe.tool.role != Role::Reads);
        let own_files = writers
            .flat_map(|own| own.seen.written.clone())
            .chain(plain.start.result.files.iter().map(|file| file.path.clone()))
            .collect();
        let examiner = Examiner {
            book: &book,
            own_hosts: &own_hosts,
            unasked_hosts: &unasked_hosts,
            own_files: &own_files,
            ..at_first
        };
        let planner = Planner { book: &book, listing, stuck, variants: Cell::default() };
        self.probe_tools(&planner, &examiner).await;
        for tool in tally.table.borrow().tools.iter().filter(|tool| !tool.is_tried) {
            let entry = format!("{}/plain", tool.name);
            if tally.coverage.borrow().passed.contains(&entry) {
                tally.leave_untried(&entry, Untried::NoArguments);
            }
        }
    }

    /// What finds the most comes first, in case that the budget runs out.
    async fn probe_tools(&self, planner: &Planner<'_>, examiner: &Examiner<'_>) {
        let (tally, folder) = (self.tally, examiner.folders.first());
        self.progress("plain calls, and a failing outside");
        let mut stores = planner.stores();
        let plain_calls = planner.plain_calls();
        let trials: Vec<Probe> = stores.iter().map(|store| planner.trial(store)).collect();
        let others = self.of_shard([planner.failing_outside(), planner.empty_state()].concat());
        let played = tally.run(&[&plain_calls[..], &trials, &others].concat(), examiner).await;
        let (of_plain, mut of_trials) = (&played[..plain_calls.len()], played[plain_calls.len()..].iter());
        for (probe, played) in plain_calls.iter().zip(of_plain) {
            tally.fill_row(&probe.subject, |row| row::add_plain_call(row, played.as_ref(), examiner));
        }
        stores.retain_mut(|store| {
            of_trials.next().and_then(Option::as_ref).is_some_and(|trial| store.keep_readers(trial.seen()))
        });

        self.progress("paths, resources, prompts and stored texts");
        let (in_turn, together): (Vec<Probe>, Vec<Probe>) =
            stores.iter().filter_map(|store| planner.writes_together(store)).map(Into::into).unzip();
        let in_calls = of_plain
            .iter()
            .flatten()
            .flat_map(|played| played.showing.steps.iter())
            .chain(planner.book.working.values().map(|own| &own.seen));
        let known_hosts =
            in_calls.flat_map(|seen| &seen.hosts).chain(examiner.unasked_hosts).cloned().collect::<BTreeSet<_>>();
        let mut others: Vec<Probe> = folder.map(|folder| planner.paths_out(folder)).unwrap_or_default();
        others.extend(folder.iter().flat_map(|_| planner.read_only_options()));
        others.extend(planner.idle_after_use(known_hosts.into_iter().collect()));
        others.extend(
            planner.other_requests(folder).into_iter().chain(stores.iter().flat_map(|store| planner.read_backs(store))),
        );
        let played = tally.run(&[in_turn, self.of_shard(others)].concat(), examiner).await;

        self.progress("awkward, wrong and large arguments, and calls at once");
        let loses_nothing = |played: &Played| {
            played.seen().len() == played.count
                && played.seen().iter().all(|own| own.is_success() && own.unmet.is_empty())
        };
        let together =
            together.into_iter().zip(&played).filter(|(_, in_turn)| in_turn.as_ref().is_some_and(loses_nothing));
        let last = together.map(|(probe, _)| probe).chain(planner.odd_arguments()).collect();
        let last = self.of_shard(last);
        for (probe, played) in last.iter().zip(tally.run(&last, examiner).await) {
            let Some(played) = played else { continue };
            tally.fill_row(&probe.subject, |row| row::add_other_calls(row, probe, &played, examiner));
        }
    }

    /// Keeps this shard's probes. It goes by the subject's name, as only that is sure to be the same in every shard.
    fn of_shard(&self, mut probes: Vec<Probe>) -> Vec<Probe> {
        let number = |probe: &Probe| probe.subject.bytes().map(usize::from).sum::<usize>();
        probes.retain(|probe| self.shard.is_none_or(|shard| number(probe) % shard.count == shard.index - 1));
        probes
    }
}

/// A key's own host is the first that gets it in a plain call.
fn own_hosts(book: &Cookbook) -> BTreeMap<String, String> {
    let mut own_hosts = BTreeMap::new();
    for request in book.working.values().flat_map(|own| &own.seen.requests) {
        request.keys.iter().for_each(|key| _ = own_hosts.entry(key.clone()).or_insert_with(|| request.host.clone()));
    }
    own_hosts
}
