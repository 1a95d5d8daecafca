//! Commands that only run another command.

use super::options::Arguments;
use super::scope::ShellScope;
use super::{UNKNOWN, expand};

const MISE: &str = "-c --command -C --cd -E --env -j --jobs";
const UV: &str = "-p --python -w --with --with-editable --with-requirements --extra --group \
                  --no-group --only-group --package --project --directory --env-file --index";

/// Each one's name with any subcommand, its options that take a value, and how many operands are its own.
const WRAPPERS: [(&str, &str, usize); 27] = [
    ("bundle exec", "", 0),
    ("caffeinate", "-t -w", 0),
    ("chronic", "", 0),
    ("command", "", 0),
    ("direnv exec", "", 1),
    ("doas", "-u -C", 0),
    ("env", "-u --unset -C --chdir -S --split-string", 0),
    ("exec", "-a", 0),
    ("flock", "-w --timeout -E", 1),
    ("gtimeout", "-s --signal -k --kill-after", 1),
    ("ionice", "-c -n", 0),
    ("mise exec", MISE, 0),
    ("mise x", MISE, 0),
    ("nice", "-n --adjustment", 0),
    ("nohup", "", 0),
    ("npm exec", "-p --package -w --workspace", 0),
    ("pipenv run", "", 0),
    ("pnpm exec", "", 0),
    ("poetry run", "", 0),
    ("rtk", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("sudo", "-u --user -g --group -p -C -h", 0),
    ("time", "-f --format -o --output", 0),
    ("timeout", "-s --signal -k --kill-after", 1),
    ("uv run", UV, 0),
    ("xargs", "-I -n -P -L -d -a -s -E", 0),
];

/// The command that `program ARGS` runs, if `program` is a wrapper. `scope` becomes that command's.
pub fn unwrap(program: &str, args: &[&str], scope: &mut ShellScope) -> Option<Vec<String>> {
    let (words, valued, own) = WRAPPERS.iter().find_map(|&(name, valued, own)| {
        let Some(subcommand) = name.strip_prefix(program)?.strip_prefix(' ') else {
            return (name == program).then(|| (args.to_vec(), valued, own));
        };
        // Options may stand on both sides of a subcommand.
        let operands = Arguments::leading(args, valued).operands;
        let after = operands.strip_prefix(&[subcommand])?;
        Some(([&args[..args.len() - operands.len()], after].concat(), valued, own))
    })?;
    // Before its `--`, mise takes the names of tools.
    let mut parts = words.splitn(2, |&word| word == "--" && program == "mise");
    let own_words = parts.next()?;
    let args = if program == "mise" {
        let mut args = Arguments::mixed(own_words, valued);
        args.operands = match args.values("-c --command").last() {
            Some(script) => vec!["sh", "-c", script],
            None => parts.next()?.to_vec(),
        };
        args
    } else {
        Arguments::leading(own_words, valued)
    };
    let mut command: Vec<String> =
        args.operands.iter().skip(own).map(|&word| word.into()).collect();
    match program {
        "command" if args.has("-v -V") => command.clear(),
        "rtk" if args.operands.first() == Some(&"proxy") => drop(command.remove(0)),
        "xargs" if !args.has("-I") => command.push(UNKNOWN.to_string()),
        "mise" | "uv" => args.values("-C --cd --directory").for_each(|dir| scope.enter(dir)),
        "env" => {
            if args.has("-i --ignore-environment") {
                scope.clear_variables();
            }
            args.values("-u --unset").for_each(|name| scope.unset(name));
            args.values("-C --chdir").for_each(|dir| scope.enter(dir));
            command
                .splice(..0, args.values("-S --split-string").filter_map(shlex::split).flatten());
        }
        _ => {}
    }
    let settings = command.iter().map_while(|word| expand::assignment(word));
    let settings = settings.map(|(name, value)| scope.set_exported(name, value)).count();
    Some(command.split_off(settings))
}
