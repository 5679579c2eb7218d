//! The keys for which laying a suite over its profile, or over the suite that it extends, is more than a merge.

use super::node::{Kind, Node};

/// A profile and a suite share their vars, so a `version` meant for a server would also change the agent's.
pub fn warn_of_shared_version(profile: &Node, suite: &Node) {
    let declared = |file: &Node| Some(file.get("vars")?.entry("version")?.at.clone());
    let reads_it = |file: &Node| file.texts().iter().any(|text| text.contains("vars.version"));
    let keeps_install = suite
        .get("image")
        .and_then(|image| image.entry("setup"))
        .is_none_or(|setup| !matches!(setup.value.kind, Kind::Null));
    if let Some(at) =
        declared(profile).and(declared(suite)).filter(|_| reads_it(profile) && reads_it(suite) && keeps_install)
    {
        let slip =
            at.mistake("this `version` also sets the version of the agent, as its profile has a var of that name");
        slip.help("if it is the version of something else, give it another name, such as `server_version`").warn();
    }
}

/// What a profile installs comes before what the suite does.
pub fn prepend_installs(profile: &Node, suite: &mut Node) {
    for key in ["pip", "npm", "setup"] {
        let first = profile.get("image").and_then(|image| image.get(key));
        if let (Some(first), Some(own)) = (first, suite.get_mut("image").and_then(|image| image.get_mut(key)))
            && !matches!(own.kind, Kind::Null | Kind::Blank)
        {
            own.kind = Kind::List([first.items(), own.items()].concat());
        }
    }
}

/// `setup: null` drops all that `base` installs, as it did when `setup` was the only way to.
pub fn drop_installs(base: &mut Node, suite: &mut Node) {
    let setup =
        suite.get_mut("image").and_then(|image| image.entries_mut().iter_mut().find(|entry| entry.key == "setup"));
    if let (Some(image), Some(setup)) = (base.get_mut("image"), setup)
        && matches!(setup.value.kind, Kind::Null)
    {
        for key in ["pip", "npm", "node", "project", "scripts"] {
            setup.overrides |= image.take(key).is_some();
        }
    }
}

/// Takes `time` off each scenario of the built-in `consent` to which the suite adds `expect.model_requests`, unless the
/// suite sets `time` itself. Such a bound was written for real time, in which profiles cut an agent's retries short.
pub fn keep_real_time(base: &mut Node, suite: &Node) {
    if suite.entry("time").is_some() {
        return;
    }
    let bounds_requests =
        |scenario: &Node| scenario.get("expect").is_some_and(|own| own.get("model_requests").is_some());
    let has_built_in_time = |scenario: &Node| {
        scenario.entry("time").is_some_and(|time| time.at.source.name.starts_with("builtin:consent/"))
    };
    for own in suite.entries_of("scenarios").iter().filter(|own| bounds_requests(&own.value)) {
        if let Some(inherited) = base.get_mut("scenarios").and_then(|all| all.get_mut(&own.key))
            && !bounds_requests(inherited)
            && has_built_in_time(inherited)
        {
            inherited.take("time");
        }
    }
}
