//! Commands that only run another command.

use super::options::Arguments;
use super::scope::Scope;
use super::{UNKNOWN, expand};

/// Each one's name, its options that take a value, and how many operands are its own.
const WRAPPERS: [(&str, &str, usize); 18] = [
    ("caffeinate", "-t -w", 0),
    ("chronic", "", 0),
    ("command", "", 0),
    ("doas", "-u -C", 0),
    ("env", "-u --unset -C --chdir -S --split-string", 0),
    ("exec", "-a", 0),
    ("flock", "-w --timeout -E", 1),
    ("gtimeout", "-s --signal -k --kill-after", 1),
    ("ionice", "-c -n", 0),
    ("nice", "-n --adjustment", 0),
    ("nohup", "", 0),
    ("rtk", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("sudo", "-u --user -g --group -p -C -h", 0),
    ("time", "-f --format -o --output", 0),
    ("timeout", "-s --signal -k --kill-after", 1),
    ("xargs", "-I -n -P -L -d -a -s -E", 0),
];

/// The command that `program ARGS` runs, if `program` is a wrapper. `scope` becomes that command's.
pub fn unwrap(program: &str, args: &[&str], scope: &mut Scope) -> Option<Vec<String>> {
    let &(_, valued, own) = WRAPPERS.iter().find(|(name, ..)| *name == program)?;
    let args = Arguments::leading(args, valued);
    let mut command: Vec<String> =
        args.operands.iter().skip(own).map(|&word| word.into()).collect();
    match program {
        "command" if args.has("-v -V") => command.clear(),
        "rtk" if args.operands.first() == Some(&"proxy") => drop(command.remove(0)),
        "xargs" if !args.has("-I") => command.push(UNKNOWN.to_string()),
        "env" => {
            if args.has("-i --ignore-environment") {
                scope.clear_variables();
            }
            args.values("-u --unset").for_each(|name| scope.unset(name));
            if let Some(dir) = args.values("-C --chdir").last() {
                scope.dir = scope.physical(dir);
            }
            command
                .splice(..0, args.values("-S --split-string").filter_map(shlex::split).flatten());
        }
        _ => {}
    }
    let settings = command.iter().map_while(|word| expand::assignment(word));
    let settings = settings.map(|(name, value)| scope.set_exported(name, value)).count();
    Some(command.split_off(settings))
}
