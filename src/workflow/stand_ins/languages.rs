//! The actions that set up Go, Java, Ruby and PHP.

use std::path::Path;

use fs_err as fs;

use super::errand::{Errand, Inputs, Stop};
use super::{cache, version_files};
use crate::sys::paths;
use crate::text;
use crate::workflow::advice::Advice;
use crate::workflow::saved::CacheName;
use crate::workflow::toolchains::Wanted;
use crate::workflow::toolchains::tools::{GO, JAVA, PHP, RUBY};

pub fn wanted_go(inputs: &Inputs, dir: &Path) -> Result<Vec<Wanted>, Stop> {
    version_files::wanted(&GO, inputs, dir, &[])
}

pub fn set_up_go(errand: &mut Errand<'_>) -> Result<(), Stop> {
    if let Some(go) = errand.put_on_path(&wanted_go(errand.inputs, &errand.places.workspace)?)? {
        errand.output("go-version", go.version);
        // From version 6 on, Go may not download the toolchain that `go.mod` asks for.
        if errand.inputs.major_version().is_some_and(|it| it >= 6) {
            errand.set("GOTOOLCHAIN", "local");
        }
    }
    errand.output("cache-hit", false);
    Ok(())
}

pub fn wanted_java(inputs: &Inputs, dir: &Path) -> Result<Vec<Wanted>, Stop> {
    let mut all = version_files::wanted(&JAVA, inputs, dir, &[])?;
    for Wanted { version, .. } in &mut all {
        // As in `temurin-17.0.9` or `1.8`.
        let number = version.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '-');
        *version = number.strip_prefix("1.").unwrap_or(number).to_owned();
    }
    if all.is_empty() { Err(Stop::failure("the input `java-version` is missing")) } else { Ok(all) }
}

pub fn set_up_java(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let inputs = errand.inputs;
    if inputs.get("java-version").is_some() && inputs.major_version() != Some(1) {
        inputs.required("distribution")?;
    }
    for wanted in wanted_java(errand.inputs, &errand.places.workspace)? {
        let java = errand.provide(&wanted)?;
        let bin = paths::real(&java.program).with_file_name("");
        let home = bin.parent().unwrap_or(&bin).display().to_string();
        errand.add_to_path(bin.components().as_path());
        errand.set("JAVA_HOME", &home);
        errand.set(&format!("JAVA_HOME_{}_X64", java.version.major), &home);
        errand.output("path", home);
        errand.output("version", java.version);
    }
    errand.output("cache-hit", false);
    Ok(())
}

pub fn wanted_ruby(inputs: &Inputs, dir: &Path) -> Result<Vec<Wanted>, Stop> {
    const USUAL: [&str; 3] = [".ruby-version", ".tool-versions", "mise.toml"];
    let dir = dir.join(inputs.get("working-directory").unwrap_or_default());
    let versions = match inputs.get("ruby-version").unwrap_or("default") {
        "default" => version_files::required_in(
            &RUBY,
            &dir,
            USUAL.into_iter().find(|it| dir.join(it).exists()).unwrap_or(USUAL[0]),
        )?,
        file if USUAL.contains(&file) => version_files::required_in(&RUBY, &dir, file)?,
        version => vec![version.to_owned()],
    };
    Ok(versions.into_iter().take(1).map(|version| Wanted { tool: &RUBY, version }).collect())
}

pub fn set_up_ruby(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let inputs = errand.inputs;
    let Some(ruby) = errand.put_on_path(&wanted_ruby(inputs, &errand.places.workspace)?)? else {
        return Ok(());
    };
    errand.output(
        "ruby-prefix",
        paths::real(&ruby.program).ancestors().nth(2).unwrap_or(Path::new("/")).display(),
    );
    if inputs.is_on("bundler-cache") {
        let folder = inputs.get("working-directory").unwrap_or(".");
        let (dir, start) = (
            errand.resolve(folder)?,
            format!("bundler-{}-{}-", ruby.version, inputs.get("cache-version").unwrap_or("0")),
        );
        let lock = fs::read(dir.join("Gemfile.lock")).ok();
        let name = CacheName {
            paths: format!("{folder}/vendor/bundle"),
            key: format!("{start}{}", text::digest(&lock)),
        };
        // With no lock file, an old entry would keep old versions in use.
        if lock.is_some()
            && cache::look_up(errand, &name, &[&start], true)?.as_ref() != Some(&name.key)
        {
            errand.caches.push(name);
        }
        errand.script.extend([
            format!("cd {}", text::quoted_path(&dir)),
            r#"[ -e "${BUNDLE_GEMFILE:-Gemfile}" ] || [ -e gems.rb ] || exit 0"#.to_owned(),
            r#"bundle config set --local path "$PWD/vendor/bundle""#.to_owned(),
            r#"[ ! -e "${BUNDLE_GEMFILE:-Gemfile}.lock" ] || bundle config set --local deployment true"#.to_owned(),
            "bundle install --jobs 4".to_owned(),
        ]);
    }
    Ok(())
}

pub fn wanted_php(inputs: &Inputs, dir: &Path) -> Result<Vec<Wanted>, Stop> {
    version_files::wanted_or_latest(&PHP, inputs, dir, &[".php-version", "composer.json"])
}

/// Extensions and tools are only looked for, since installing them takes root.
pub fn set_up_php(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let (inputs, toolchains) = (errand.inputs, &errand.supplies.toolchains);
    let Some(php) = errand.put_on_path(&wanted_php(inputs, &errand.places.workspace)?)? else {
        return Ok(());
    };
    let loaded = toolchains.cmd(&php.program).arg("-m").text()?.to_lowercase().replace("zend ", "");
    let coverage =
        inputs.get("coverage").map(|it| it.trim_end_matches('3')).filter(|it| *it != "none");
    let mut missing = Vec::new();
    for asked in inputs.list("extensions").into_iter().chain(coverage).map(str::to_lowercase) {
        let name = asked.trim_start_matches(':').split('-').next().unwrap_or_default();
        match (asked.starts_with(':'), loaded.lines().any(|it| it == name)) {
            (true, true) => return Err(Stop::Lacking(format!("a PHP without `{name}`"))),
            _ if asked == "none" => {
                return Err(Stop::Lacking("a PHP with no extensions".to_owned()));
            }
            (false, false) => {
                missing.push(format!("php{}.{}-{name}", php.version.major, php.version.minor));
            }
            _ => {}
        }
    }
    for tool in inputs.list("tools").into_iter().filter(|it| *it != "none") {
        match tool.split_once(':') {
            Some(("composer", "v2" | "2" | "latest")) | None => {}
            Some(_) => return Err(Stop::Lacking(format!("the PHP tool `{tool}`"))),
        }
        missing.extend(tool.split(':').next().filter(|it| !toolchains.has(it)).map(String::from));
    }
    if !missing.is_empty() {
        let advice = Advice::for_the_owner(
            "PHP lacks some parts".to_owned(),
            format!("install {}", text::some_of(&missing)),
        );
        return Err(advice.outcome(String::new()).into());
    }
    let settings = errand.places.tool_cache().join(format!("php-{}", php.version));
    fs::write(
        settings.join("own.ini"),
        format!("memory_limit=-1\n{}\n", inputs.list("ini-values").join("\n")),
    )?;
    // The empty entry stands for PHP's own folder of settings.
    errand.set("PHP_INI_SCAN_DIR", format!(":{}", settings.display()));
    errand.set("XDEBUG_MODE", if coverage == Some("xdebug") { "coverage" } else { "off" });
    errand.add_to_path(&errand.places.home().join(".composer/vendor/bin"));
    errand.output("php-version", php.version);
    Ok(())
}
