//! A job's `services`, as far as they can run on a machine that is not thrown away.

use crate::workflow::expression::Value;

/// Those that reach nothing outside the container. Each takes a value, unless it ends in `!`.
const OPTIONS: [&str; 27] = [
    "--health-cmd",
    "--health-interval",
    "--health-retries",
    "--health-start-period",
    "--health-start-interval",
    "--health-timeout",
    "--no-healthcheck!",
    "--cpus",
    "--memory",
    "-m",
    "--shm-size",
    "--tmpfs",
    "--ulimit",
    "--sysctl",
    "--env",
    "-e",
    "--entrypoint",
    "--hostname",
    "-h",
    "--name",
    "--platform",
    "--user",
    "-u",
    "--workdir",
    "--init!",
    "--tty!",
    "-t!",
];

pub struct Service {
    pub id: String,
    pub image: String,
    pub env: Vec<(String, String)>,
    pub ports: Vec<Port>,
    pub options: Vec<String>,
    /// What follows the image.
    pub command: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Port {
    /// `None` is any that is free.
    pub outer: Option<u16>,
    /// Such as `5432` or `53/udp`.
    pub inner: String,
}

impl Service {
    /// One with no image is not started. The error is what one of them takes that we lack.
    pub fn all_in(services: &Value) -> Result<Vec<Self>, String> {
        let all = services.entries().iter().map(|(id, keys)| Self::new(id, keys));
        all.filter(|it| it.as_ref().map_or(true, |it| !it.image.is_empty())).collect()
    }

    fn new(id: &str, keys: &Value) -> Result<Self, String> {
        let listed = |key| {
            keys.get(key)
                .map(|it| if it.is_scalar() { vec![it.clone()] } else { it.children() })
                .unwrap_or_default()
        };
        let words = |key| {
            shlex::split(&keys.text_at(key))
                .ok_or_else(|| format!("a service whose `{key}` has an open quote"))
        };
        if let Some(key) = ["volumes", "credentials"]
            .into_iter()
            .find(|key| listed(key).iter().any(Value::is_truthy))
        {
            return Err(format!("a service with `{key}`"));
        }
        let mut options = words("options")?;
        check(&options)?;
        options.extend(
            Some(keys.text_at("entrypoint"))
                .filter(|it| !it.is_empty())
                .map(|it| format!("--entrypoint={it}")),
        );
        let env = keys
            .get("env")
            .map_or(&[][..], Value::entries)
            .iter()
            .map(|(name, value)| (name.clone(), value.to_string()));
        Ok(Self {
            id: id.to_owned(),
            image: if keys.is_scalar() { keys.to_string() } else { keys.text_at("image") },
            env: env.collect(),
            ports: listed("ports")
                .iter()
                .map(|it| Port::parse(&it.to_string()))
                .collect::<Result<_, _>>()?,
            options,
            command: words("command")?,
        })
    }

    /// What only one container on the machine can have at a time: its fixed ports, and any name.
    pub fn claims(&self) -> impl Iterator<Item = String> {
        let names = self
            .options
            .iter()
            .zip(self.options.iter().skip(1).map(Some).chain([None]))
            .filter_map(|(word, next)| {
                word.strip_prefix("--name=")
                    .or(next.filter(|_| word == "--name").map(String::as_str))
            });
        let ports = self.ports.iter().filter_map(|port| Some(format!("port {}", port.outer?)));
        ports.chain(names.map(|name| format!("the name {name}")))
    }
}

impl Port {
    /// Any address in it is dropped, since ports are opened on loopback alone.
    fn parse(text: &str) -> Result<Self, String> {
        let mut parts = text.rsplit(':');
        let inner = parts.next().unwrap_or_default();
        let is_sound =
            inner.trim_end_matches("/tcp").trim_end_matches("/udp").parse::<u16>().is_ok();
        match parts.next().filter(|it| !it.is_empty()).map(str::parse).transpose() {
            Ok(outer) if is_sound => {
                Ok(Self { outer: outer.filter(|&port| port != 0), inner: inner.to_owned() })
            }
            _ => Err(format!("a service with the port `{text}`")),
        }
    }
}

fn check(options: &[String]) -> Result<(), String> {
    let mut words = options.iter();
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or_default();
        if !OPTIONS.iter().any(|known| known.trim_end_matches('!') == name) {
            return Err(format!("a service with `{name}`"));
        }
        if OPTIONS.contains(&&**word) && words.next().is_none() {
            return Err(format!("a service whose `{name}` has no value"));
        }
    }
    Ok(())
}
