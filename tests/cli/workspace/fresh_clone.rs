//! The promise by its own words: after any mess, a check sees what it would in a fresh clone.

use serde_json::json;

use super::polls_as;
use crate::support::{Ran, Repo, World, write};

/// Prints all that a check could tell one checkout from another by.
const LOOK: &str = r#"
find . -name .git -prune -printf '%p %y\n' -o -printf '%p %y %m %l\n' | sort
find . -name .git -prune -o -type f -exec cksum {} + | sort
repo='git rev-parse HEAD --is-shallow-repository; git symbolic-ref -q HEAD; git for-each-ref
    git status --porcelain --ignored; git ls-files -v --stage; git stash list; git rev-list --all --count
    git worktree list --porcelain | grep -c ^worktree; ls "$(git rev-parse --git-path hooks)" | grep -v sample
    git config --local --get-regexp "^(remote|branch|user|alias|submodule\..*url)" | sort
    ls "$(git rev-parse --git-dir)" | grep -E "MERGE|BISECT|rebase|lock"; true'
sh -c "$repo"; git submodule foreach --recursive "$repo"; git submodule status --recursive | cut -d' ' -f1-3
"#;

const MESSES: &[&str] = &[
    "echo more >> README",
    "cp -p README saved; printf ppa > README; touch -r saved README; rm saved",
    "chmod 0 README; chmod +x a/one",
    "chmod a-w a a/b; chmod 700 .",
    "rm -rf a",
    "mv a moved",
    "rm -r a; ln -s .. a",
    "rm README; mkdir -p README/in; touch README/in/file",
    "mkdir -p empty/deep a/b/empty; mkfifo a/pipe; touch a/b/ignored",
    "git init -q a; git init -q new",
    "git sparse-checkout set a/b",
    "git update-index --skip-worktree README; git update-index --assume-unchanged a/one; echo x > a/one",
    "git config user.name Other; git config alias.x y; git config core.autocrlf true; git remote add b c",
    "git checkout -qb side; echo x > new; git add -A; git commit -qm Mine; git tag mine; git tag -d v1",
    "git update-ref refs/remotes/origin/main HEAD~; git branch -f main HEAD~",
    "echo x > README; git stash -q; git bisect start; git worktree add -q --detach inner",
    "git checkout -q HEAD~; git merge --no-ff --no-commit -q main; touch .git/index.lock",
    "echo '*' > .git/info/exclude; echo '* eol=crlf' > .git/info/attributes; touch .git/hooks/pre-commit",
    "git replace --graft HEAD; git rev-parse HEAD > .git/shallow",
    "echo junk > .git/index",
    "rm -rf .git",
    "rm -rf \"$PWD\"",
    "echo x >> lib/README; touch lib/new lib/deep/new; git -C lib tag mine; git -C lib/deep checkout -qb side",
    "git submodule deinit -f --all",
    "rm -rf lib/deep; git -C lib config user.name Other",
];

/// Shell that changes the user's clone before a commit.
const CHANGES: &[&str] = &[
    "date +%N > README",
    "rm -rf a/b",
    "rm -rf a/b; mkdir -p a/b; echo new > a/b/two",
    "rm -rf a/b; echo file > a/b",
    "rm -rf a/b; ln -s one a/b",
    "chmod +x a/one",
    "if [ -e .gitattributes ]; then rm .gitattributes; else echo 'one text eol=crlf' > .gitattributes; fi",
    "if [ -e lib/.git ]; then git rm -qf lib; else git rm -rqf --ignore-unmatch lib; git submodule -q add -f ../lib.git lib; fi",
    "if [ -e lib/.git ]; then git rm -qf lib; fi; mkdir -p lib; echo plain > lib/README",
    "if [ -e lib/.git ]; then cd lib; date +%N > README; git commit -qam Next; git push -q origin HEAD:main; fi",
    "git tag -f v1; git push -qf origin v1",
    "git push -q origin :refs/heads/x :refs/heads/x/y || true; git push -q origin HEAD:refs/heads/x/y",
    "git push -q origin :refs/heads/x :refs/heads/x/y || true; git push -q origin HEAD:refs/heads/x",
];

fn shell(world: &World, dir: &std::path::Path, script: &str) -> String {
    Ran::of(world.program("sh").args(["-c", script]).current_dir(dir)).ok().stdout
}

fn with_submodules() -> (World, Repo) {
    let (world, app) = World::with_app(json!({ "check": "sh check.sh", "allow_edits": ["**"] }));
    let (lib, _deep) = (world.repo("lib"), world.repo("deep"));
    lib.git(&["submodule", "add", "-q", "../deep.git", "deep"]);
    lib.land(&[]);
    app.git(&["submodule", "add", "-q", "../lib.git", "lib"]);
    let check = r#"sh "$SIGNALS/look" > "$SIGNALS/seen" 2>&1; sh "$SIGNALS/mess" || true"#;
    app.land(&[
        ("a/one", "one\n"),
        ("a/b/two", "two\n"),
        (".gitignore", "ignored"),
        ("check.sh", check),
    ]);
    app.git(&["tag", "-am", "One", "v1"]);
    app.git(&["push", "-q", "--tags"]);
    write(&world.signal("look"), LOOK);
    (world, app)
}

/// Checks a new commit, whose check then makes `mess`.
#[track_caller]
fn compare(world: &World, app: &Repo, history: &[&str], mess: &str) {
    write(&world.signal("mess"), mess);
    let sha = app.land(&[]);
    polls_as(world, &sha, "success");
    let clone = format!(
        "rm -rf fresh; git clone -q --recursive {} fresh; cd fresh; git checkout -q {sha}
        sh \"$SIGNALS/look\" 2>&1",
        app.origin.display()
    );
    let clone = format!(r#"{clone} | diff - "$SIGNALS/seen"; true"#);
    assert_eq!(shell(world, &world.root, &clone), "", "after {history:#?}");
}

#[test]
fn no_mess_outlasts_its_run() {
    let (world, app) = with_submodules();
    for (before, mess) in [&"true"].into_iter().chain(MESSES).zip(MESSES.iter().chain([&"true"])) {
        compare(&world, &app, &[before], mess);
    }
}

#[test]
fn nor_do_random_messes_between_random_commits() {
    let mut random = fastrand::Rng::with_seed(2027);
    let (world, app) = with_submodules();
    let mut history = Vec::new();
    for _ in 0..std::env::var("RANDOM_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap()) {
        let changes = [(); 2].map(|()| *random.choice(CHANGES).unwrap());
        let messes = [(); 2].map(|()| *random.choice(MESSES).unwrap());
        for change in changes {
            shell(&world, &app.clone, change);
            app.commit(&[]);
        }
        history.extend(changes);
        compare(&world, &app, &history, &messes.join("\n"));
        history = messes.to_vec();
    }
}
