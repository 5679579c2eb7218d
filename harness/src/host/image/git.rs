//! Git repositories, through the user's own `git` and so with their credentials.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use crate::host::cache;
use crate::host::engine::{ArchiveBuilder, walk};
use crate::plumbing::{digest, redact};

/// One commit of a repository that is on this machine, as the user's own folder or a copy in the cache.
pub struct Source {
    folder: PathBuf,
    pub commit: String,
}

async fn git(folder: &Path, arguments: &[&str], environment: &[(&str, &OsStr)]) -> Result<String> {
    let mut command = Command::new("git");
    // In a hook, these name the user's own repository.
    command
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE")
        .envs(environment.iter().copied());
    let output = command
        .arg("-C")
        .arg(folder)
        .args(arguments)
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .context("cannot run git")?;
    ensure!(output.status.success(), "{}", redact::urls(String::from_utf8_lossy(&output.stderr).trim()));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

async fn commit_of(folder: &Path, revision: &str) -> Result<String> {
    git(folder, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")], &[]).await
}

impl Source {
    /// A branch or a tag is looked up afresh each time, so that one that has moved never finds an old build.
    pub async fn resolve(repo: &str, revision: &str, log: &dyn Fn(&str)) -> Result<Self> {
        let found = if Path::new(repo).is_dir() {
            commit_of(repo.as_ref(), revision).await.map(|commit| Self { folder: repo.into(), commit })
        } else {
            Self::fetch(repo, revision, log).await
        };
        found.with_context(|| format!("cannot find {revision} in {}", redact::urls(repo)))
    }

    async fn fetch(repo: &str, revision: &str, log: &dyn Fn(&str)) -> Result<Self> {
        let folder = cache::entry("git", &digest::of_bytes(repo))?;
        let _lock = super::lock(&folder, log).await?;
        git(&folder, &["init", "--quiet", "--bare"], &[]).await?;
        if commit_of(&folder, revision).await.is_ok_and(|commit| commit == revision) {
            return Ok(Self { folder, commit: revision.to_owned() });
        }
        log(&format!("fetching {}", redact::urls(repo)));
        let fetch = ["fetch", "--quiet", "--prune", "--end-of-options", repo];
        git(&folder, &[&fetch[..], &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]].concat(), &[]).await?;
        let commit = match commit_of(&folder, revision).await {
            Ok(commit) if revision != "HEAD" => commit,
            // It is on no branch, as a pull request's commit is.
            _ => {
                git(&folder, &[&fetch[..], &[revision]].concat(), &[]).await?;
                commit_of(&folder, "FETCH_HEAD").await?
            }
        };
        Ok(Self { folder, commit })
    }

    /// This commit, and those that follow it on the way to `last`, oldest first.
    pub async fn history_until(&self, last: &Self) -> Result<Vec<String>> {
        let is_ancestor =
            git(&self.folder, &["merge-base", "--is-ancestor", &self.commit, &last.commit], &[]).await.is_ok();
        ensure!(is_ancestor, "{} is not an ancestor of {}", self.commit, last.commit);
        let later = git(
            &self.folder,
            &["rev-list", "--reverse", "--first-parent", &format!("{}..{}", self.commit, last.commit)],
            &[],
        )
        .await?;
        Ok([self.commit.as_str()].into_iter().chain(later.lines()).map(str::to_owned).collect())
    }

    /// Adds the commit's files. `git archive` would leave out those marked `export-ignore`.
    pub(super) async fn add_to(&self, archive: &mut ArchiveBuilder, name: &Path) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let (index, tree) = (scratch.path().join("index"), scratch.path().join("tree"));
        std::fs::create_dir(&tree)?;
        let environment = [("GIT_INDEX_FILE", index.as_os_str()), ("GIT_WORK_TREE", tree.as_os_str())];
        git(&self.folder, &["read-tree", &self.commit], &environment).await?;
        git(&self.folder, &["checkout-index", "--all"], &environment).await?;
        walk(&tree, name, |_| true)?.iter().try_for_each(|item| archive.add(item))
    }
}
