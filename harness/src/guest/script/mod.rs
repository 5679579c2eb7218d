//! Plays each conversation's steps, and records what happened. Whether that holds is for the judge.

mod actions;
mod afterwards;
mod answers;
mod approval;
mod calls;
mod conclusion;
mod course;
mod deferred;
mod dialogue;
mod director;
mod effects;
mod forwarding;
mod laws;
mod made_call;
mod matching;
mod model_call;
mod own_tools;
mod piece;
mod player;
mod requests;
mod results;
mod sees;
mod surface;
mod system_prompt;
mod typing;
mod unwrapping;
mod words;

pub use director::Director;
pub use own_tools::refusals;
pub use player::Script;

use anyhow::{Context, Result};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::guest::world::provider::Opening;
use player::Player;

/// Plays every conversation until the agent has ended. An error means that it could not be started.
pub async fn play(script: &Script<'_>, mut openings: UnboundedReceiver<Opening>) -> Result<()> {
    let main = Player::new(script, openings.recv().await.context("there is no main conversation")?)?.play();
    let mut main = std::pin::pin!(main);
    let mut others = FuturesUnordered::new();
    loop {
        tokio::select! {
            biased;
            Some(opening) = openings.recv() => others.push(Player::new(script, opening)?.play()),
            Some(played) = others.next() => played?,
            played = &mut main => break played?,
        }
    }
    while let Some(played) = others.next().await {
        played?;
    }
    Ok(())
}
