//! Each driver with its real tools, on a passing and a failing project. None reaches a registry.

use std::path::Path;
use std::process::Command;

use crate::support::{Ran, Repo, World, read, write, write_script};
use crate::tools;

const OFFLINE: [(&str, &str); 9] = [
    ("npm_config_offline", "true"),
    ("npm_config_update_notifier", "false"),
    ("COMPOSER_DISABLE_NETWORK", "1"),
    ("UV_OFFLINE", "1"),
    ("UV_PYTHON_DOWNLOADS", "never"),
    ("CARGO_NET_OFFLINE", "true"),
    ("GOPROXY", "off"),
    ("GOTOOLCHAIN", "local"),
    ("CGO_ENABLED", "0"),
];

struct Project {
    world: World,
    app: Repo,
}

impl Project {
    fn new(tools: &[&str], files: &[(&str, &str)]) -> Self {
        let world = World::new();
        tools::provide(&world, tools);
        let app = world.repo("app é");
        app.commit(files);
        Self { world, app }
    }

    fn run(&self, mut command: Command) -> Ran {
        // Go would otherwise compile its standard library for every test run.
        let go_cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("go");
        Ran::of(command.current_dir(&self.app.clone).envs(OFFLINE).env("GOCACHE", go_cache))
    }

    /// Runs a tool to make a lockfile, and commits that.
    fn lock(&self, argv: &[&str]) {
        let mut command = self.world.program(argv[0]);
        command.args(&argv[1..]);
        self.run(command).ok();
        self.app.commit(&[]);
    }

    fn check(&self, flags: &[&str]) -> Ran {
        self.run(self.world.command(&[&["check", "--strict"], flags].concat()))
    }

    /// A commit run on HEAD, in the clone that stays warm.
    fn verdict(&self) -> Ran {
        self.run(self.world.command(&["run"]))
    }

    #[track_caller]
    fn passes(&self, labels: &[&str]) {
        let ran = self.check(&[]).ok().stdout("all checks passed");
        labels.iter().fold(ran, |ran, label| ran.stdout(&format!("PASS  {label}  ")));
        assert_eq!(self.app.git(&["status", "--porcelain"]), "");
    }

    #[track_caller]
    fn fails_with(&self, files: &[(&str, &str)], labels: &[&str]) {
        self.app.commit(files);
        let ran = self.check(&["--no-fix"]).code(1);
        labels.iter().fold(ran, |ran, label| ran.stdout(&format!("FAIL  {label}  ")));
        assert_eq!(self.app.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn php() {
    let class = |body| {
        format!("<?php\n\nclass SumTest extends PHPUnit\\Framework\\TestCase\n{{\n{body}\n}}\n")
    };
    let good = class("    public function testSum() { $this->assertSame(2, 1 + 1); }");
    let project = Project::new(
        &["php", "composer", "phpunit", "phpcs", "phpcbf"],
        &[
            ("composer.json", r#"{"license": "MIT", "repositories": [{"packagist.org": false}]}"#),
            (
                "phpunit.dist.xml",
                r#"<phpunit><testsuite name="a"><directory>tests</directory></testsuite></phpunit>"#,
            ),
            (
                "phpcs.xml",
                r#"<ruleset name="a"><rule ref="Generic.WhiteSpace.DisallowTabIndent"/></ruleset>"#,
            ),
            ("tests/SumTest.php", &good),
            (".gitignore", "vendor\ncomposer.lock\n.phpunit*cache"),
        ],
    );
    project.passes(&[
        "PHP[.]: composer validate",
        "PHP[.]: install",
        "PHP[.]: phpunit",
        "PHP[.]: phpcs",
    ]);

    let bad = class("\tpublic function testSum() { $this->assertSame(3, 1 + 1); }");
    project.fails_with(&[("tests/SumTest.php", &bad)], &["PHP[.]: phpunit", "PHP[.]: phpcs"]);

    (project.check(&[]).code(1).stdout("PASS  PHP[.]: phpcbf").stdout("PASS  PHP[.]: phpcs"))
        .stdout("tests/SumTest.php | +1 -1");
}

const PACKAGE: &str = r#"{
  "name": "app", "version": "1.0.0",
  "dependencies": { "two": "file:two" },
  "scripts": { "build": "node --check test.js", "test": "node test.js" }
}"#;

const NODE_FILES: [(&str, &str); 5] = [
    ("package.json", PACKAGE),
    ("two/package.json", r#"{"name": "two", "version": "1.0.0"}"#),
    ("two/index.js", "module.exports = 2;\n"),
    ("test.js", "require('assert').equal(require('two'), 2);\n"),
    (".gitignore", "node_modules"),
];

#[test]
fn npm_and_eslint() {
    let project = Project::new(&["node", "npm", "eslint"], &NODE_FILES);
    project.app.write(&[("eslint.config.js", "module.exports = [{ rules: { 'no-var': 2 } }];\n")]);
    project.lock(&["npm", "install", "--package-lock-only", "--no-audit"]);
    project.passes(&["JS[.]: install", "JS[.]: eslint", "JS[.]: build", "JS[.]: test"]);
    project.check(&["--dry-run"]).ok().omits("install");

    let bad = "var two = require('two');\nrequire('assert').equal(two, 3);\n";
    project.fails_with(&[("test.js", bad)], &["JS[.]: eslint", "JS[.]: test"]);

    project.check(&[]).code(1).stdout("PASS  JS[.]: eslint  ").stdout("test.js | +1 -1");
}

#[test]
fn a_verdict_does_not_lean_on_an_earlier_commits_modules() {
    let project = Project::new(&["node", "npm"], &NODE_FILES);
    project.verdict().ok();

    project.app.commit(&[("package.json", &PACKAGE.replace(r#""two": "file:two""#, ""))]);

    project.verdict().code(1).stdout("1 of 3 failed: JS[.]: test");
}

#[test]
fn pnpm() {
    let project = Project::new(&["node", "pnpm"], &NODE_FILES);
    project.lock(&["pnpm", "install", "--lockfile-only"]);
    project.passes(&["JS[.]: install", "JS[.]: test"]);
    project.check(&["--dry-run"]).ok().stdout("pnpm run test").omits("install");
    assert!(!project.app.clone.join("package-lock.json").exists());

    project.fails_with(&[("test.js", "process.exit(1);\n")], &["JS[.]: test"]);
    let unlocked = PACKAGE.replace(r#""two":"#, r#""three":"#);
    project.fails_with(&[("package.json", &unlocked)], &["JS[.]: install"]);
}

const PYTHON_FILES: [(&str, &str); 4] = [
    (
        "pyproject.toml",
        "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.8'\n[tool.ruff]\nfix = true\n",
    ),
    ("two.py", "TWO = 2\n"),
    ("tests/test_two.py", "import two\n\n\ndef test_two():\n    assert two.TWO == 2\n"),
    (".gitignore", "__pycache__"),
];

#[test]
fn ruff_and_pytest() {
    let project = Project::new(&["ruff", "pytest"], &PYTHON_FILES);
    project.passes(&["PY[.]: ruff", "PY[.]: pytest"]);

    project.fails_with(&[("two.py", "import os\n\nTWO = 3\n")], &["PY[.]: ruff", "PY[.]: pytest"]);

    project.check(&[]).code(1).stdout("PASS  PY[.]: ruff  ").stdout("AUTO-FIX CHANGES");
    assert!(!read(&project.app.clone.join("two.py")).contains("import os"));
}

#[test]
fn uv() {
    let project = Project::new(&["uv", "python3", "ruff", "pytest"], &PYTHON_FILES);
    project.lock(&["uv", "lock"]);
    project.passes(&["PY[.]: install", "PY[.]: ruff", "PY[.]: pytest"]);
    project.verdict().ok();

    project.fails_with(&[("two.py", "TWO = 33\n")], &["PY[.]: pytest"]);
    let unlocked = PYTHON_FILES[0].1.replace("'1'", "'2'");
    project.fails_with(&[("pyproject.toml", &unlocked)], &["PY[.]: install"]);
}

#[test]
fn shellcheck() {
    let project = Project::new(
        &["shellcheck"],
        &[(".shellcheckrc", ""), ("-a b.sh", "#!/bin/sh\necho \"$1\"\n")],
    );
    project.passes(&["shell[.]: shellcheck"]);

    project.fails_with(&[("-a b.sh", "#!/bin/sh\necho $1\n")], &["shell[.]: shellcheck"]);
}

#[test]
fn cargo_covers_the_whole_workspace() {
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    let project = Project::new(
        &[],
        &[
            ("Cargo.toml", &format!("{}[workspace]\nmembers = ['member']\n", package("root"))),
            ("src/lib.rs", "pub fn root() {}\n"),
            ("member/Cargo.toml", &package("member")),
            ("member/src/lib.rs", "pub fn member() {}\n"),
            (".gitignore", "target"),
        ],
    );
    tools::provide_rust(&project.world);
    project.lock(&["cargo", "generate-lockfile"]);
    let labels = ["Rust[.]: fmt", "Rust[.]: clippy", "Rust[.]: test"];
    project.passes(&labels);

    let bad = "pub fn member()->u8{return 1;}\n#[test]\nfn t(){panic!()}\n";
    project.fails_with(&[("member/src/lib.rs", bad)], &labels);
}

#[test]
fn go() {
    let project = Project::new(
        &["go", "gofmt"],
        &[
            ("go.mod", "module example.invalid/app\n\ngo 1.20\n"),
            ("two.go", "package app\n\nfunc Two() int { return 2 }\n"),
            (
                "two_test.go",
                "package app\n\nimport \"testing\"\n\nfunc TestTwo(t *testing.T) {\n\tif Two() != 2 {\n\t\tt.Fail()\n\t}\n}\n",
            ),
            ("testdata/broken.go", "not Go"),
        ],
    );
    let labels = ["Go[.]: gofmt", "Go[.]: vet", "Go[.]: test"];
    project.passes(&labels);

    project.fails_with(
        &[("two.go", "package app\nfunc Two() int {x := 3; x = x; return x}\n")],
        &labels,
    );
}

#[test]
fn make_runs_a_target_that_shares_its_name_with_a_folder() {
    let project =
        Project::new(&["make"], &[("Makefile", "test:\n\tsh test/run\n"), ("test/run", "true")]);
    project.passes(&["make[.]: test"]);

    project.fails_with(&[("test/run", "false")], &["make[.]: test"]);
}

#[test]
fn a_verdict_never_imports_the_users_uncommitted_code() {
    let project = Project::new(&["python3", "pytest"], &[("pytest.ini", ""), PYTHON_FILES[2]]);
    let (venv, library) = (project.world.root.join("venv"), project.app.clone.join("lib"));
    write(&venv.join("pyvenv.cfg"), "");
    // Its pytest finds `lib` as an editable install would have it.
    write(&venv.join("lib/python3/site-packages/app.pth"), &library.display().to_string());
    let pytest = format!(
        "PYTHONPATH='{}' exec '{}' \"$@\"",
        library.display(),
        tools::find("pytest").display()
    );
    write_script(&venv.join("bin/pytest"), &pytest);
    project.app.commit(&[("lib/two.py", "TWO = 3\n")]);
    project.app.write(&[("lib/two.py", "TWO = 2\n")]);

    for (command, code) in [("check --strict", 0), ("run", 1)] {
        let mut command = project.world.command(&command.split(' ').collect::<Vec<_>>());
        command.env("VIRTUAL_ENV", &venv);
        project.run(command).code(code).stdout("PY[.]: pytest");
    }
}
