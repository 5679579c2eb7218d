//! The form `{copy: PATH}` of an entry under `files`.

use super::node::Node;
use super::source::Mistake;
use super::yaml;
use crate::contract::template;

/// Turns each `{copy: PATH}` among the files of the agent and the services into that file's text.
pub fn inline(holder: &mut Node) -> Result<(), Mistake> {
    holder.get_mut("agent").map_or(Ok(()), inline_files_of)?;
    let services = holder.get_mut("services").map_or(&mut [][..], Node::entries_mut);
    services.iter_mut().try_for_each(|service| inline_files_of(&mut service.value))
}

fn inline_files_of(program: &mut Node) -> Result<(), Mistake> {
    let Some(files) = program.get_mut("files") else { return Ok(()) };
    for file in files.entries_mut() {
        if let [copy] = file.value.entries()
            && let ("copy", Some(name)) = (copy.key.as_str(), copy.value.text())
        {
            let text =
                yaml::read_text(&copy.at.source.folder().join(name)).map_err(|mistake| mistake.or_at(&copy.at))?;
            file.value = Node::string(template::literal(&text), &copy.at);
        }
    }
    Ok(())
}
