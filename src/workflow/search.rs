//! Finding files by the globs that `hashFiles` and GitHub's own actions take.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

pub struct Search(Vec<SearchPattern>);

struct SearchPattern {
    /// The folders before its first wildcard, or all of it.
    root: PathBuf,
    /// For what follows the root.
    rest: Option<GlobMatcher>,
    /// False after a `!`.
    takes_in: bool,
}

impl Search {
    /// Patterns count from `dir`, or from `home` after a `~`. A folder stands for all that is in it.
    pub fn new<'a>(
        lines: impl IntoIterator<Item = &'a str>,
        dir: &Path,
        home: &Path,
    ) -> Result<Self, String> {
        let lines =
            lines.into_iter().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
        lines.map(|line| SearchPattern::new(line, dir, home)).collect::<Result<_, _>>().map(Self)
    }

    /// Less the patterns that start in a folder which is not wanted.
    pub fn keeping_to(mut self, is_wanted: impl Fn(&Path) -> bool) -> Self {
        self.0.retain(|pattern| !pattern.takes_in || is_wanted(&pattern.root));
        self
    }

    /// All that it finds but folders, each once, and by name within each root. Links are not followed.
    pub fn files(&self) -> Vec<PathBuf> {
        self.walk(false)
    }

    pub fn files_through_links(&self) -> Vec<PathBuf> {
        self.walk(true)
    }

    fn walk(&self, follows_links: bool) -> Vec<PathBuf> {
        let walk = |root| WalkDir::new(root).follow_links(follows_links).sort_by_file_name();
        let walks = self.roots().into_iter().flat_map(walk);
        let files = walks.flatten().filter(|entry| !entry.file_type().is_dir());
        files.map(walkdir::DirEntry::into_path).filter(|path| self.takes_in(path)).collect()
    }

    /// Where it looks. None is inside another.
    pub fn roots(&self) -> Vec<&Path> {
        let all = || self.0.iter().filter(|it| it.takes_in).map(|it| &*it.root);
        let mut roots = Vec::new();
        for root in all() {
            if !roots.contains(&root)
                && !all().any(|other| other != root && root.starts_with(other))
            {
                roots.push(root);
            }
        }
        roots
    }

    /// The last pattern that matches decides.
    fn takes_in(&self, path: &Path) -> bool {
        self.0.iter().rfind(|pattern| pattern.matches(path)).is_some_and(|it| it.takes_in)
    }
}

impl SearchPattern {
    fn new(line: &str, dir: &Path, home: &Path) -> Result<Self, String> {
        let path = Path::new(line.trim_start_matches('!').trim_start());
        let (mut root, path) = match path.strip_prefix("~") {
            Ok(rest) => (home.to_owned(), rest),
            Err(_) => (dir.to_owned(), path),
        };
        let is_plain =
            |part: &Component<'_>| !part.as_os_str().to_string_lossy().contains(['*', '?', '[']);
        let mut parts = path.components().filter(|part| *part != Component::CurDir).peekable();
        while let Some(part) = parts.next_if(is_plain) {
            if part == Component::ParentDir {
                root.pop();
            } else {
                root.push(part);
            }
        }
        // Braces are plain text there.
        let rest =
            parts.collect::<PathBuf>().to_string_lossy().replace('{', "[{]").replace('}', "[}]");
        let glob =
            (!rest.is_empty()).then(|| GlobBuilder::new(&rest).literal_separator(true).build());
        let glob =
            glob.transpose().map_err(|error| format!("`{line}` is no glob: {}", error.kind()))?;
        Ok(Self {
            root,
            rest: glob.map(|it| it.compile_matcher()),
            takes_in: !line.starts_with('!'),
        })
    }

    fn matches(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.root) else { return false };
        let parts = || below.ancestors().filter(|part| !part.as_os_str().is_empty());
        self.rest.as_ref().is_none_or(|glob| parts().any(|part| glob.is_match(part)))
    }
}
