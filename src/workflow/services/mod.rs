//! A job's `services`: containers that it reaches on loopback.

mod runtime;
mod spec;

use std::collections::BTreeSet;
use std::io::Read;
use std::net::{Ipv4Addr, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value as Json, json};

use self::runtime::ContainerSet;
use super::expression::Value;
use crate::git::remote::DOWNLOAD_TIMEOUT;
use crate::store::Store;
use crate::sys::lock::PassingLock;
use crate::sys::{files, wakeup};
use crate::text;

pub use runtime::{ContainerRuntime, remove_abandoned};
pub use spec::Service;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// For one with no health check to open its port. GitHub does not wait, but its jobs start slowly.
const TIME_TO_LISTEN: Duration = Duration::from_secs(15);
const LOG_LINES: &str = "10000";

/// They go with it.
pub struct RunningServices {
    set: ContainerSet,
    has_network: bool,
    /// Each service's id and its container's.
    pub containers: Vec<(String, String)>,
    /// `job.services`.
    context: Map<String, Json>,
    /// Given up only after the containers have gone.
    _claims: Vec<PassingLock>,
}

/// Says whether to give up waiting.
pub type IsStopped<'a> = &'a dyn Fn() -> bool;

impl RunningServices {
    /// Waits for the turn of these services, and starts none yet.
    pub fn prepare(
        store: &Store,
        runtime: ContainerRuntime,
        services: &[Service],
        is_stopped: IsStopped<'_>,
    ) -> Result<Self> {
        let mut claims = Vec::new();
        // In one order for all, so that no two jobs wait for each other.
        for claim in services.iter().flat_map(Service::claims).collect::<BTreeSet<_>>() {
            let path =
                runtime::notes(store).join(&text::digest([&claim])[..16]).with_extension("lock");
            files::create_parent(&path)?;
            claims.push(wait_for(is_stopped, || Ok(PassingLock::take(&path, false)?))?);
        }
        remove_abandoned(store);
        let (set, has_network) = (ContainerSet::new(store, runtime)?, services.len() > 1);
        if has_network {
            runtime.cmd(["network", "create", &set.label(), &set.name]).run()?;
        }
        Ok(Self { set, has_network, containers: Vec::new(), context: Map::new(), _claims: claims })
    }

    /// A value that `is_secret` stays off the command line.
    pub fn start(&mut self, service: &Service, is_secret: &dyn Fn(&str) -> bool) -> Result<()> {
        for port in service.ports.iter().filter_map(|port| port.outer) {
            // The job's tests would otherwise reach that program, which may be the user's own database.
            ensure!(
                TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err(),
                "another program listens on port {port}"
            );
        }
        let mut run =
            self.set.runtime.cmd(["run", "--detach", &self.set.label()]).timeout(DOWNLOAD_TIMEOUT);
        if self.has_network {
            run = run.args(["--network", &self.set.name, "--network-alias", &service.id]);
        }
        for port in &service.ports {
            run = run.args([
                "-p",
                &format!(
                    "127.0.0.1:{}:{}",
                    port.outer.map(|it| it.to_string()).unwrap_or_default(),
                    port.inner
                ),
            ]);
        }
        for (name, value) in &service.env {
            run = if is_secret(value) {
                run.args(["-e", name]).env(name, value)
            } else {
                run.args(["-e", &format!("{name}={value}")])
            };
        }
        let container = run
            .args(&service.options)
            .arg("--")
            .arg(&service.image)
            .args(&service.command)
            .text()?;
        self.containers
            .push((service.id.clone(), container.lines().last().unwrap_or_default().to_owned()));
        Ok(())
    }

    /// Waits until the service that was started `place`th is healthy, and notes its ports.
    pub fn await_ready(&mut self, place: usize, is_stopped: IsStopped<'_>) -> Result<()> {
        let ((id, container), start) = (&self.containers[place], Instant::now());
        let ports = wait_for(is_stopped, || {
            let all: Json =
                serde_json::from_str(&self.set.runtime.cmd(["inspect", container]).text()?)?;
            let ports = ports_in(&all[0]);
            Ok(self.is_ready(container, &all[0], &ports, start.elapsed())?.then_some(ports))
        })?;
        let network = if self.has_network { &*self.set.name } else { "" };
        self.context
            .insert(id.clone(), json!({ "id": container, "network": network, "ports": ports }));
        Ok(())
    }

    fn is_ready(
        &self,
        container: &str,
        found: &Json,
        ports: &Map<String, Json>,
        waited: Duration,
    ) -> Result<bool> {
        ensure!(found["State"]["Running"] != false, "it has exited");
        let check = &found["Config"]["Healthcheck"];
        if check["Test"][0].as_str().is_none_or(|kind| kind == "NONE")
            && found["State"]["Health"]["Status"].as_str().is_none_or(str::is_empty)
        {
            let mut outer = ports.values().filter_map(|port| port.as_str()?.parse().ok());
            return Ok(waited > TIME_TO_LISTEN || outer.next().is_none_or(is_listening));
        }
        let span = |key: &str| check[key].as_u64().filter(|&it| it > 0).map(Duration::from_nanos);
        let retries = check["Retries"]
            .as_u64()
            .filter(|&it| it > 0)
            .map_or(3, |it| u32::try_from(it).unwrap_or(u32::MAX));
        let patience = span("Interval")
            .unwrap_or(Duration::from_secs(30))
            .saturating_mul(retries.saturating_add(1));
        let (is_healthy, has_failed) = if self.set.runtime.is_podman {
            let is_healthy =
                self.set.runtime.cmd(["healthcheck", "run", container]).answer()?.is_some();
            (is_healthy, waited > patience.saturating_add(span("StartPeriod").unwrap_or_default()))
        } else {
            (
                found["State"]["Health"]["Status"] == "healthy",
                found["State"]["Health"]["Status"] == "unhealthy",
            )
        };
        ensure!(is_healthy || !has_failed, "its health check fails");
        Ok(is_healthy)
    }

    pub fn context(&self) -> Value {
        Json::Object(self.context.clone()).into()
    }

    /// The end of what the container has printed.
    pub fn log_of(&self, container: &str) -> Result<Vec<u8>> {
        let logs =
            self.set.runtime.cmd(["logs", "--tail", LOG_LINES, container]).outlasting_a_stop();
        let output = logs.output().context("could not read its log")?;
        Ok([output.stdout, output.stderr.into_bytes()].concat())
    }
}

/// From each port in the container to the one on this machine.
fn ports_in(container: &Json) -> Map<String, Json> {
    let all = container["NetworkSettings"]["Ports"].as_object().into_iter().flatten();
    let published = all.filter(|(_, outer)| outer[0]["HostPort"].is_string());
    published
        .map(|(inner, outer)| {
            (inner.split('/').next().unwrap_or(inner).to_owned(), outer[0]["HostPort"].clone())
        })
        .collect()
}

/// A runtime's proxy takes any connection, and closes it if there is nothing behind.
fn is_listening(port: u16) -> bool {
    let Ok(mut stream) = TcpStream::connect((Ipv4Addr::LOCALHOST, port)) else { return false };
    let _ = stream.set_read_timeout(Some(LOOK_EVERY));
    stream
        .read(&mut [0])
        .map_or_else(|error| error.kind() == std::io::ErrorKind::WouldBlock, |length| length > 0)
}

fn wait_for<T>(
    is_stopped: IsStopped<'_>,
    mut look: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    loop {
        match look()? {
            Some(found) => return Ok(found),
            None if is_stopped() => bail!("the wait was given up"),
            None => wakeup::pause(LOOK_EVERY)?,
        }
    }
}
