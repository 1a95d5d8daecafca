//! What a shell remembers from one command to the next, and the folders that a line makes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use super::UNKNOWN;
use super::options::Arguments;
use super::syntax::Token;

/// No folder has a longer path, and each level of one costs us a look at the disk.
const MAX_PATH_BYTES: usize = 4096;

/// A subshell gets a clone, which shares the tables until it changes one.
#[derive(Clone, Default)]
pub struct ShellScope {
    pub dir: PathBuf,
    /// After a move to an unknown place: a made-up path for it. `dir` is then only a guess.
    adrift: Option<PathBuf>,
    previous_dir: Option<PathBuf>,
    dir_stack: Vec<PathBuf>,
    /// Those that the line has touched. The rest are as in our own environment.
    variables: Rc<BTreeMap<String, Variable>>,
    pub functions: Rc<BTreeMap<String, Rc<[Token]>>>,
}

#[derive(Clone, Default)]
struct Variable {
    value: Rc<str>,
    is_exported: bool,
}

/// What is not on the disk yet, but will be by the time a later command runs.
#[derive(Default)]
pub struct Created {
    folders: HashSet<PathBuf>,
    repositories: HashSet<PathBuf>,
    unknown_places: usize,
    /// By git folder, what has been checked out there.
    pub checkouts: HashMap<PathBuf, Vec<String>>,
}

impl ShellScope {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, ..Self::default() }
    }

    /// What a shell started from this one begins with.
    pub fn child_shell(&self) -> Self {
        let mut variables = BTreeMap::clone(&self.variables);
        variables.retain(|_, variable| variable.is_exported);
        Self {
            variables: variables.into(),
            adrift: self.adrift.clone(),
            ..Self::new(self.dir.clone())
        }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        let text = |dir: &PathBuf| dir.to_string_lossy().into_owned();
        match name {
            "PWD" => Some(text(&self.dir)),
            "OLDPWD" => self.previous_dir.as_ref().map(text),
            _ => match self.variables.get(name) {
                Some(variable) => Some(variable.value.to_string()),
                None => std::env::var(name).ok(),
            },
        }
    }

    /// A variable that we lack may still be set in the user's shell, so it is unknown, not empty.
    pub fn value(&self, name: &str) -> String {
        self.get(name).unwrap_or_else(|| UNKNOWN.to_string())
    }

    /// What the line itself hands to the programs that it starts.
    pub fn exported(&self, name: &str) -> Option<&str> {
        let variable = self.variables.get(name)?;
        variable.is_exported.then_some(&*variable.value)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variable(name).value = value.into();
    }

    pub fn set_exported(&mut self, name: &str, value: &str) {
        *self.variable(name) = Variable { value: value.into(), is_exported: true };
    }

    pub fn unset(&mut self, name: &str) {
        *self.variable(name) = Variable::default();
    }

    /// `$1`, `$2` and so on.
    pub fn set_arguments(&mut self, arguments: &[&str]) {
        for (index, argument) in arguments.iter().enumerate() {
            self.set(&(index + 1).to_string(), argument);
        }
    }

    pub fn clear_variables(&mut self) {
        self.variables = Rc::default();
    }

    fn variable(&mut self, name: &str) -> &mut Variable {
        Rc::make_mut(&mut self.variables).entry(name.to_owned()).or_default()
    }

    /// `export`, `declare` and their kin.
    pub fn declare(&mut self, builtin: &str, args: &[&str]) {
        let args = Arguments::leading(args, "");
        let exports = if builtin == "export" {
            Some(!args.has("-n"))
        } else {
            args.has("-x").then_some(true)
        };
        for operand in args.operands {
            let (name, value) = match operand.split_once('=') {
                Some((name, value)) => (name, value.to_owned()),
                None => (operand, self.value(operand)),
            };
            self.set(name, &value);
            if let Some(exports) = exports {
                self.variable(name).is_exported = exports;
            }
        }
    }

    /// `cd`, `pushd` or `popd`. Says whether it moved; it stays if the target is missing or unknown.
    pub fn change_dir(&mut self, builtin: &str, args: &[&str], created: &mut Created) -> bool {
        let args = Arguments::leading(args, "");
        let target = match (builtin, args.operands.first()) {
            ("cd", None) => self.get("HOME").map(PathBuf::from),
            (_, None) => self.dir_stack.pop(),
            (_, Some(&"-")) => self.previous_dir.clone(),
            (_, Some(path)) if args.has("-P") => Some(self.physical(path)),
            (_, Some(path)) => Some(logical(&self.dir.join(path))),
        };
        let target = target.filter(|target| created.has(target));
        self.adrift = match args.operands.first() {
            // No two unknown places are taken to be the same.
            Some(path) if path.contains(UNKNOWN) && target.is_none() => {
                created.unknown_places += 1;
                self.previous_dir = Some(self.dir.clone());
                Some(format!("/{UNKNOWN}/{}{UNKNOWN}", created.unknown_places).into())
            }
            Some(&path) if path != "-" => self.drift(path),
            _ => None,
        };
        // An unknown target is still a level of the stack, for `popd` to take off.
        if builtin == "pushd" {
            self.dir_stack.push(self.dir.clone());
        }
        let Some(target) = target else { return false };
        self.previous_dir = Some(std::mem::replace(&mut self.dir, target));
        true
    }

    /// Moves as a program's own `-C` does.
    pub fn enter(&mut self, path: &str) {
        if path.contains(UNKNOWN) {
            self.adrift = Some(self.physical(path));
        } else {
            self.adrift = self.drift(path);
            self.dir = self.physical(path);
        }
    }

    /// Where `path` leads from an unknown place, unless it leaves that place.
    fn drift(&self, path: &str) -> Option<PathBuf> {
        let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        let start = self.adrift.as_ref().filter(|_| Path::new(path).components().all(is_plain))?;
        Some(logical(&start.join(path)))
    }

    /// Where a repository that is made at `path` ends up.
    pub fn place_for(&self, path: &str) -> PathBuf {
        self.drift(path).unwrap_or_else(|| self.physical(path))
    }

    pub fn is_in_new_repository(&self, created: &Created) -> bool {
        self.adrift.iter().chain([&self.dir]).any(|dir| created.is_in_repository(dir))
    }

    /// `path` as a program reads it: links are followed before `..` is.
    pub fn physical(&self, path: &str) -> PathBuf {
        let path = self.dir.join(path);
        path.canonicalize().unwrap_or_else(|_| logical(&path))
    }
}

impl Created {
    pub fn add_folder(&mut self, folder: &Path) {
        self.folders.extend(real(folder).ancestors().map(Path::to_owned));
    }

    pub fn add_repository(&mut self, top: &Path) {
        if !top.join(".git").exists() {
            self.add_folder(top);
            self.repositories.insert(real(top));
        }
    }

    pub fn has(&self, folder: &Path) -> bool {
        folder.is_dir() || self.folders.contains(&real(folder)) || self.is_in_repository(folder)
    }

    /// A new repository has no marker.
    fn is_in_repository(&self, folder: &Path) -> bool {
        let folder = real(folder);
        let mut below_any_top = folder.ancestors().take_while(|dir| !dir.join(".git").exists());
        below_any_top.any(|dir| self.repositories.contains(dir))
    }
}

/// `path` with the links followed in as much of it as exists.
fn real(path: &Path) -> PathBuf {
    let resolve =
        |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}

/// `path` as `cd` reads it: `..` takes off the name before it, link or not.
fn logical(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            name => plain.push(name),
        }
    }
    if plain.as_os_str().len() > MAX_PATH_BYTES { format!("/{UNKNOWN}").into() } else { plain }
}
