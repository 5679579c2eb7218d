//! A scenario's own `expect`: exit status, output, tools and the number of requests.

use std::collections::BTreeSet;

use super::{Case, script};
use crate::contract::{Code, EventKind, ExpectedExit, Finding, Matcher, Owner, Process, RequestKind, Status};

#[derive(Default)]
pub struct Expectations {
    exit: Option<(Status, Option<u64>)>,
    stdout_checked: BTreeSet<Matcher>,
    server_tools: BTreeSet<String>,
    own_tools: BTreeSet<String>,
    started_servers: BTreeSet<String>,
    abandoned: bool,
}

impl Expectations {
    pub fn observe(&mut self, what: &EventKind, case: &mut Case) {
        match what {
            EventKind::AgentExited { status } => self.exit = Some((*status, case.seq)),
            EventKind::Exec { by: Process { owner: Owner::Server(name), .. }, .. }
            | EventKind::StartFailed { owner: Owner::Server(name), .. } => {
                self.started_servers.insert(name.clone());
            }
            EventKind::ScriptAbandoned => self.abandoned = true,
            EventKind::ModelRequest { endpoint, kind, .. } => {
                case.result.endpoints.insert(endpoint.clone());
                case.result.model_requests += u64::from(!matches!(kind, RequestKind::Side | RequestKind::Probe));
            }
            EventKind::ToolsOffered { tools } => {
                for tool in tools {
                    match &tool.server_tool {
                        Some(server_tool) => self.server_tools.insert(server_tool.clone()),
                        None => self.own_tools.insert(tool.name.clone()),
                    };
                    case.result.tool_schemas.insert(tool.name.clone(), tool.schema.clone());
                }
            }
            EventKind::Checked { part: None, check, held, side } => {
                self.stdout_checked.insert(*check);
                // The answer that the output should hold is never given once the script is abandoned.
                let follows = *check != Matcher::Lacks && self.abandoned && !case.result.failures.is_empty();
                if !held && !follows {
                    let message = script::unmet(*check, *side, None).replace("the output", "the agent's output");
                    case.fail(Finding::new(Code::Expectation, message).at(case.outline.stdout.get(check)));
                }
            }
            _ => {}
        }
    }

    pub fn finish(self, case: &mut Case) {
        case.result.tools_offered = case.result.tool_schemas.keys().cloned().collect();
        let requests = case.result.model_requests;
        if let Some(max) = case.outline.max_model_requests.filter(|max| requests > *max) {
            unmet(case, "model_requests", format!("the agent's model requests came to {requests}, more than {max}"));
        }
        if requests > 0 || !case.cut_short {
            self.judge_tools(case);
        }
        if !case.cut_short {
            self.judge_exit(case);
            for server in &case.outline.stdio_servers - &self.started_servers {
                let message = format!("the agent never started the server {server}, so this shows nothing about it");
                case.note(Finding::new(Code::ServerUnused, message));
            }
        }
    }

    fn judge_exit(&self, case: &mut Case) {
        let all_checked = case.outline.stdout.keys().all(|check| self.stdout_checked.contains(check));
        let Some((status, event)) = self.exit.filter(|_| all_checked) else {
            return case.fail(Finding::new(Code::HarnessSensor, "the agent's end was not recorded"));
        };
        let wanted = match (case.outline.exit, status) {
            (ExpectedExit::Code(code), _) if status != Status::Code(code.into()) => code.to_string(),
            (ExpectedExit::Nonzero, Status::Code(0)) => "a non-zero status".to_owned(),
            _ => return,
        };
        let finding = Finding::new(Code::AgentExit, format!("the agent {status}; expected {wanted}"));
        case.fail(Finding { event, ..finding }.at(case.outline.locations.get("exit")));
    }

    fn judge_tools(&self, case: &mut Case) {
        let names = case.result.tool_schemas.keys().cloned().collect();
        let wanted_names = Some(case.outline.tool_names.clone()).filter(|names| !names.is_empty());
        let expectations = [
            ("tools", case.outline.tools.clone(), &self.server_tools),
            ("own_tools", case.outline.own_tools.clone(), &self.own_tools),
            ("tool_names", wanted_names, &names),
        ];
        for (key, wanted, offered) in expectations {
            let Some(wanted) = wanted else { continue };
            let listed = |names: Vec<&String>| names.into_iter().cloned().collect::<Vec<_>>().join(", ");
            let (missing, extra) =
                (listed(wanted.difference(offered).collect()), listed(offered.difference(&wanted).collect()));
            let problem = match (missing.is_empty(), extra.is_empty()) {
                _ if case.result.model_requests == 0 => "made no model request that would show its tools".to_owned(),
                (false, false) => format!("offered {extra}, and not {missing}"),
                (false, true) => format!("did not offer {missing}"),
                (true, false) if key != "tool_names" => format!("also offered {extra}"),
                (true, _) => continue,
            };
            unmet(case, key, format!("`{key}`: the agent {problem}"));
        }
    }
}

fn unmet(case: &mut Case, key: &str, message: String) {
    case.fail(Finding::new(Code::Expectation, message).at(case.outline.locations.get(key)));
}
