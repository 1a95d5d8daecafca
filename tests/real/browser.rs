//! The web report in Chromium, driven through chromedriver on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{World, read, wait_until};
use crate::tools;

/// A program of ours that listens on a port of its own choosing.
struct Server {
    child: Child,
    port: u16,
}

struct Browser {
    driver: Server,
    session: String,
    downloads: PathBuf,
}

impl Server {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let announced = Regex::new(r"(?:successfully on|127.0.0.1) port (\d+)").unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let port = lines.find_map(|line| announced.captures(&line.ok()?)?[1].parse().ok());
        Self { port: port.expect("the server says its port"), child }
    }

    /// One call of the `WebDriver` protocol.
    fn call(&self, method: &str, path: &str, body: &Value) -> std::io::Result<Value> {
        let (mut stream, body) = (TcpStream::connect(("127.0.0.1", self.port))?, body.to_string());
        let head = format!("Host: 127.0.0.1\r\nContent-Length: {}\r\n", body.len());
        stream.write_all(format!("{method} {path} HTTP/1.1\r\n{head}\r\n{body}").as_bytes())?;
        let mut reply = BufReader::new(stream);
        reply.by_ref().lines().map_while(Result::ok).find(String::is_empty);
        let answer = serde_json::Deserializer::from_reader(reply).into_iter::<Value>().next();
        Ok(answer.transpose()?.unwrap_or_default()["value"].take())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Browser {
    fn start(world: &World) -> Self {
        let program = tools::find("chromedriver");
        let driver = Server::start(world.program(program.to_str().unwrap()).arg("--port=0"));
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
                     --disable-background-networking --disable-component-update";
        let mut args: Vec<String> = flags.split_whitespace().map(String::from).collect();
        args.push(format!("--user-data-dir={}", world.root.join("profile").display()));
        args.extend(nix::unistd::geteuid().is_root().then(|| "--no-sandbox".to_owned()));
        let downloads = world.root.join("downloads");
        let options = json!({
            "binary": tools::find("chromium"),
            "args": args,
            "prefs": { "download.default_directory": downloads },
        });
        let wanted = json!({ "capabilities": { "alwaysMatch": {
            "goog:chromeOptions": options,
            "goog:loggingPrefs": { "browser": "SEVERE" },
            "timeouts": { "implicit": 60_000 },
        }}});
        let made = driver.call("POST", "/session", &wanted).unwrap();
        let id = made["sessionId"].as_str().unwrap_or_else(|| panic!("no session: {made}"));
        Self { session: format!("/session/{id}"), driver, downloads }
    }

    #[track_caller]
    fn send(&self, command: &str, body: &Value) -> Value {
        let answer =
            self.driver.call("POST", &format!("{}/{command}", self.session), body).unwrap();
        assert!(answer.get("error").is_none(), "{command} {body}: {}", answer["message"]);
        answer
    }

    fn go(&self, url: &str) {
        self.send("url", &json!({ "url": url }));
    }

    #[track_caller]
    fn click(&self, selector: &str) {
        let found = self.send("element", &json!({ "using": "css selector", "value": selector }));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.send(&format!("element/{id}/click"), &json!({}));
    }

    #[track_caller]
    fn value_of(&self, expression: &str) -> Value {
        self.send("execute/sync", &json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// Whether the element is on the screen, with nothing over it.
    fn shows(&self, id: &str) -> bool {
        let test = "(box => it.contains(document.elementFromPoint(box.x + 9, box.y + 9)))";
        let find = format!("document.getElementById('{id}')");
        self.value_of(&format!("(it => {test}(it.getBoundingClientRect()))({find})")) == true
    }

    fn set_screen(&self, width: u32, height: u32) {
        let params =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        let command = json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": params });
        self.send("goog/cdp/execute", &command);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.driver.call("DELETE", &self.session, &json!({}));
    }
}

/// One red run whose first step leaves artifacts, published under `www/ci`.
fn red_world() -> World {
    let manifest = json!({ "version": 1, "artifacts": [
        { "name": "docs", "path": "html", "action": "open" },
        { "name": "bundle", "path": "app.tar", "action": "download" },
    ]});
    let build = format!(
        r#"seq 30; cd "$LOCALCI_TASK_OUTPUT_DIR"; mkdir html; echo packed > app.tar
        echo '<link rel="icon" href="data:,"><link rel="stylesheet" href="a.css"><h1>Docs</h1>' > html/index.html
        echo 'h1 {{ color: rgb(1, 2, 3) }}' > html/a.css; echo '{manifest}' > localci.artifacts.json"#
    );
    let test = r"seq 500; printf '%0300d\n\033[31m<b>boom</b>\033[0m\n' 0; exit 1";
    let checks =
        json!({ "checks": [{ "label": "build", "run": build }, { "label": "test", "run": test }] });
    let (world, app) = World::with_app(json!({}));
    app.land(&[(".local-ci.json", &checks.to_string())]);
    world.set(
        "site",
        json!({ "dir": world.root.join("www/ci"), "url": "https://ci.example.invalid" }),
    );
    world.run(&["poll"]).ok().stdout("failure");
    world
}

fn click_through(browser: &Browser, overview: &str) {
    browser.set_screen(1280, 800);
    browser.go(overview);
    browser.click(".entry a");
    assert!(browser.shows("s2L502"), "the failing line is one click away");
    let line = "document.querySelector('#s2L502 span')";
    assert_eq!(browser.value_of(&format!("{line}.textContent")), "<b>boom</b>");
    assert_eq!(browser.value_of(&format!("getComputedStyle({line}).color")), "rgb(255, 133, 133)");

    browser.click(".timeline [href='#s1']");
    wait_until("the step to open", || browser.shows("s1L30"));
    browser.click("[aria-label='download bundle']");
    let saved = browser.downloads.join("app.tar");
    wait_until("the download", || saved.exists() && read(&saved) == "packed\n");
    browser.click("[aria-label='open docs']");
    let heading = "getComputedStyle(document.querySelector('h1')).color";
    assert_eq!(browser.value_of(heading), "rgb(1, 2, 3)", "an artifact's neighbours work");

    browser.set_screen(360, 740);
    for page in ["", "app/", "app/runs/1/"] {
        browser.go(&overview.replace("index.html", &format!("{page}index.html")));
        let fits = "document.documentElement.scrollWidth <= innerWidth";
        assert_eq!(browser.value_of(fits), true, "{page} fits a phone");
    }
    assert_eq!(browser.send("se/log", &json!({ "type": "browser" })), json!([]));
}

#[test]
fn the_private_report_works_from_a_file() {
    let world = red_world();
    let index = world.run(&["web", "--no-open"]).ok().stdout;

    click_through(&Browser::start(&world), &format!("file://{}", index.trim_end()));
}

#[test]
fn the_published_site_works_under_a_prefix() {
    let world = red_world();
    let mut python = Command::new(tools::find("python3"));
    python.args(["-u", "-m", "http.server", "--bind", "127.0.0.1", "0", "--directory"]);
    let server = Server::start(python.arg(world.root.join("www")));

    let overview = format!("http://127.0.0.1:{}/ci/index.html", server.port);
    click_through(&Browser::start(&world), &overview);
}
