//! `actions/setup-python` and `astral-sh/setup-uv`.

use std::path::{Path, PathBuf};

use semver::Version;

use super::errand::{Errand, Inputs, Stop};
use super::version_files;
use crate::text;
use crate::workflow::home::shims;
use crate::workflow::toolchains::tools::{PYTHON, UV};
use crate::workflow::toolchains::{Installed, Wanted};

const DEPENDENCY_FILES: [(&str, &str); 3] = [
    ("pip", "**/requirements.txt\n**/pyproject.toml"),
    ("pipenv", "**/Pipfile.lock"),
    ("poetry", "**/poetry.lock"),
];

pub fn wanted(inputs: &Inputs, dir: &Path) -> Result<Vec<Wanted>, Stop> {
    let mut all = version_files::wanted(&PYTHON, inputs, dir, &[".python-version"])?;
    for wanted in
        all.iter_mut().filter(|it| inputs.is_on("freethreaded") && !it.version.ends_with('t'))
    {
        wanted.version.push('t');
    }
    Ok(all)
}

/// With no version named, the job keeps the Python that it has.
pub fn set_up(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let inputs = errand.inputs;
    errand.require_lock_file(&DEPENDENCY_FILES)?;
    let mut python = "python".to_owned();
    for wanted in wanted(inputs, &errand.places.workspace)? {
        python = set_up_one(errand, &wanted)?;
    }
    errand.script.extend(
        inputs
            .get("pip-version")
            .map(|it| format!("{python} -m pip install --upgrade pip=={}", text::quoted(it))),
    );
    let words = inputs
        .get("pip-install")
        .map(|it| it.split_whitespace().map(text::quoted).collect::<Vec<_>>());
    errand.script.extend(words.map(|words| format!("{python} -m pip install {}", words.join(" "))));
    errand.output("cache-hit", false);
    Ok(())
}

/// The job's own copy of a Python.
struct OwnPython {
    version: Version,
    prefix: PathBuf,
    /// For `PATH`, in order.
    folders: [PathBuf; 3],
    /// The word that runs it in a script.
    word: String,
}

fn copy_for_job(errand: &mut Errand<'_>, wanted: &Wanted) -> Result<OwnPython, Stop> {
    let Installed { version, program, .. } = errand.provide(wanted)?;
    let name = format!(
        "python-{version}-{}",
        &text::digest([program.as_os_str().as_encoded_bytes()])[..4]
    );
    let (dir, search_path) =
        (errand.places.tool_cache().join(name), errand.supplies.toolchains.search_path());
    let endings = [String::new(), "3".to_owned(), format!("{}.{}", version.major, version.minor)];
    let folders = shims::own_python(&program, &endings, &dir, &search_path, false)?;
    let word = text::quoted_path(&dir.join("shims/python"));
    // Its first use makes it.
    errand.script.push(format!("{word} --version"));
    Ok(OwnPython { version, prefix: dir.join("prefix"), folders, word })
}

/// Gives the word that runs it in a script.
fn set_up_one(errand: &mut Errand<'_>, wanted: &Wanted) -> Result<String, Stop> {
    let OwnPython { version, prefix, folders, word } = copy_for_job(errand, wanted)?;
    if errand.inputs.get("update-environment").is_none_or(|it| it.eq_ignore_ascii_case("true")) {
        folders.iter().rev().for_each(|folder| errand.add_to_path(folder));
        for name in ["pythonLocation", "Python_ROOT_DIR", "Python3_ROOT_DIR"] {
            errand.set(name, prefix.display());
        }
    }
    errand.output("python-version", version);
    errand.output("python-path", prefix.join("bin/python").display());
    Ok(word)
}

pub fn wanted_uv(inputs: &Inputs, dir: &Path) -> Result<Vec<Wanted>, Stop> {
    let dir = dir.join(inputs.get("working-directory").unwrap_or_default());
    let versions = match (inputs.get("version"), inputs.get("version-file")) {
        (Some(given), _) => vec![given.to_owned()],
        (None, Some(file)) => version_files::required_in(&UV, &dir, file)?,
        (None, None) => ["uv.toml", "pyproject.toml"]
            .iter()
            .flat_map(|file| version_files::in_file(&UV, &dir.join(file)))
            .collect(),
    };
    Ok(vec![Wanted {
        tool: &UV,
        version: versions.into_iter().next().unwrap_or_else(|| "latest".to_owned()),
    }])
}

pub fn set_up_uv(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let inputs = errand.inputs;
    if let Some(uv) = errand.put_on_path(&wanted_uv(inputs, &errand.places.workspace)?)? {
        errand.output("uv-version", uv.version);
        errand.output("uv-path", uv.program.display());
    }
    if let Some(version) = inputs.get("python-version") {
        // So that uv finds it, and has no need to download one.
        let wanted = Wanted { tool: &PYTHON, version: version.to_owned() };
        let found = copy_for_job(errand, &wanted)?;
        errand.link_programs(
            "python-for-uv",
            (
                &format!("python{}.{}", found.version.major, found.version.minor),
                &found.prefix.join("bin/python"),
            ),
            &[],
        )?;
        errand.set("UV_PYTHON", version);
    }
    if inputs.is_on("activate-environment") {
        let dir = errand.resolve(inputs.get("working-directory").unwrap_or_default())?;
        errand.script.push(format!("cd {}; rm -rf .venv; uv venv", text::quoted_path(&dir)));
        let venv = dir.join(".venv");
        errand.add_to_path(&venv.join("bin"));
        errand.set("VIRTUAL_ENV", venv.display());
    }
    errand.output("cache-hit", false);
    Ok(())
}
