//! `actions/setup-python` and `astral-sh/setup-uv`.

use std::path::Path;

use super::errand::{Errand, Inputs, Stop};
use super::version_files;
use crate::text;
use crate::workflow::home::shims;
use crate::workflow::toolchains::Wanted;
use crate::workflow::toolchains::tools::{PYTHON, UV};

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

/// Gives the word that runs it in a script.
fn set_up_one(errand: &mut Errand<'_>, wanted: &Wanted) -> Result<String, Stop> {
    let found = errand.provide(wanted)?;
    let name = format!(
        "python-{}-{}",
        found.version,
        &text::digest([found.program.as_os_str().as_encoded_bytes()])[..4]
    );
    let dir = errand.places.tool_cache().join(name);
    let folders =
        shims::own_python(&found.program, &dir, &errand.supplies.toolchains.search_path(), false)?;
    // Its first use makes it.
    let python = text::quoted_path(&dir.join("shims/python"));
    errand.script.push(format!("{python} --version"));
    if errand.inputs.get("update-environment").is_none_or(|it| it.eq_ignore_ascii_case("true")) {
        folders.iter().rev().for_each(|folder| errand.add_to_path(folder));
        for name in ["pythonLocation", "Python_ROOT_DIR", "Python3_ROOT_DIR"] {
            errand.set(name, dir.join("prefix").display());
        }
    }
    errand.output("python-version", &found.version);
    errand.output("python-path", dir.join("prefix/bin/python").display());
    Ok(python)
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
        let found = errand.provide(&wanted)?;
        errand.link_programs(
            "python-for-uv",
            (&format!("python{}.{}", found.version.major, found.version.minor), &found.program),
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
