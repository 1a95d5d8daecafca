//! An action that runs for real: where its files are, and what its `action.yml` says.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use super::Mistake;
use super::expression::Scope;
use super::filling::value_at;
use super::library::RemoteRepo;
use super::schema;
use super::yaml::Node;
use crate::config::json;
use crate::model::Outcome;

/// GitHub's limit on composite actions within each other.
pub const MOST_DEPTH: usize = 9;
/// In one job, with those inside composite actions, which could otherwise multiply without end.
pub const MOST_STEPS: usize = 10_000;

/// The folder that the path of an action counts from.
#[derive(Clone)]
pub enum Root {
    /// As in `./path`.
    Workspace,
    /// As in `$/path`, in one of the repo's own files.
    OwnCommit,
    Remote(RemoteRepo),
}

pub struct Action {
    /// As messages name it.
    pub file: String,
    pub dir: PathBuf,
    pub keys: Node,
    pub runs: Node,
    pub runtime: Runtime,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runtime {
    /// With the major version that it asks for.
    Node(u64),
    Composite,
    Docker,
}

impl Root {
    pub fn remote(&self) -> Option<&RemoteRepo> {
        if let Self::Remote(repo) = self { Some(repo) } else { None }
    }
}

impl Action {
    /// It is at `path` below `top`, which holds the files of `root`.
    pub fn load(root: &Root, top: &Path, path: &str) -> Result<Self, Outcome> {
        let parts: PathBuf =
            Path::new(path).components().filter(|it| *it != Component::CurDir).collect();
        let owner = Path::new(root.remote().map_or("", |repo| &repo.name));
        let dir: PathBuf = top.join(&parts).components().collect();
        let found = ["action.yml", "action.yaml", "Dockerfile"]
            .into_iter()
            .find(|name| dir.join(name).is_file());
        let file = owner.join(&parts).join(found.unwrap_or("action.yml")).display().to_string();
        let source = match found {
            Some("Dockerfile") => Ok(Some("runs: { using: docker }".to_owned())),
            name => json::read(&dir.join(name.unwrap_or("action.yml")), "the file"),
        };
        let parsed = match source {
            Ok(Some(source)) => parse(&source),
            Ok(None) => Mistake::at(
                1,
                "there is no such file; one of the repo's own needs a checkout first",
            ),
            Err(problem) => Mistake::at(1, problem.cause),
        };
        let (keys, runs, runtime) = parsed.map_err(|mistake| mistake.in_file(&file))?;
        Ok(Self { file, dir, keys, runs, runtime })
    }

    /// Those that a step has `given`, and the defaults of the others.
    pub fn inputs(
        &self,
        mut given: BTreeMap<String, String>,
        scope: &Scope,
    ) -> Result<BTreeMap<String, String>, Outcome> {
        for (name, input) in self.keys.get("inputs").map_or(&[][..], Node::entries) {
            if !given.keys().any(|own| own.eq_ignore_ascii_case(&name.text())) {
                let default =
                    value_at(input, "default", scope).map_err(|it| it.in_file(&self.file))?;
                given.insert(name.text(), default.to_string());
            }
        }
        Ok(given)
    }

    pub fn steps(&self) -> &[Node] {
        self.runs.get("steps").map_or(&[], Node::items)
    }

    /// The program of a JavaScript action's `pre`, `main` or `post`.
    pub fn program(&self, stage: &str) -> Option<PathBuf> {
        self.runs.given(stage).map(|file| self.dir.join(file.text()))
    }
}

fn parse(source: &str) -> Result<(Node, Node, Runtime), Mistake> {
    let keys = Node::parse(source)?;
    let Some(runs) = keys.get("runs").cloned() else {
        return Mistake::at(keys.line, "`runs` is missing");
    };
    let using = runs.get("using").map(Node::text).unwrap_or_default().to_lowercase();
    let runtime = match (&*using, using.strip_prefix("node").and_then(|major| major.parse().ok())) {
        ("composite", _) => schema::check_composite(&runs).map(|()| Runtime::Composite)?,
        ("docker", _) => Runtime::Docker,
        (_, Some(major)) if runs.given("main").is_some() => Runtime::Node(major),
        _ => {
            return Mistake::at(
                runs.line,
                "`runs` needs `using: composite` and `steps`, or `using: node24` and `main`",
            );
        }
    };
    Ok((keys, runs, runtime))
}
