//! The scripts in `examples/notify`, with the real curl and jq, against listeners on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::{Value, json};

use crate::support::{World, project_file, write};
use crate::tools;

const TITLE: &str = r#"Say "é" to <!channel> & @here"#;

/// Breaks main, and gives what `serve` made of the one call that `command` then makes to its port.
fn told<T: Send + 'static>(
    command: impl FnOnce(&World, u16) -> String,
    serve: fn(BufReader<TcpStream>) -> T,
) -> T {
    let (world, app) = World::with_app(json!({ "check": "false" }));
    tools::provide(&world, &["curl", "jq"]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let command = command(&world, listener.local_addr().unwrap().port());
    world
        .set("notify", json!(format!("'{}'/{command}", project_file("examples/notify").display())));
    let server = thread::spawn(move || serve(BufReader::new(listener.accept().unwrap().0)));
    app.git(&["commit", "-q", "--allow-empty", "-m", TITLE]);
    app.git(&["push", "-q", "origin", "HEAD:main"]);
    world.run(&["poll"]).ok().omits("warning");
    server.join().unwrap()
}

fn lines_until(end: &str, caller: &mut BufReader<TcpStream>) -> Vec<String> {
    caller.lines().map(Result::unwrap).take_while(|line| line != end).collect()
}

#[test]
fn the_chat_recipe_posts_the_message_as_text() {
    let command = |world: &World, port| {
        write(&world.home().join("webhook"), &format!("http://127.0.0.1:{port}/hooks/abc\r\n"));
        "chat ~/webhook".to_owned()
    };
    let (request, body) = told(command, |mut caller| {
        let head = lines_until("", &mut caller);
        let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")).unwrap();
        let body: Value =
            serde_json::from_reader(caller.by_ref().take(length.parse().unwrap())).unwrap();
        caller.get_mut().write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").unwrap();
        (head[0].clone(), body)
    });
    assert!(request.starts_with("POST /hooks/abc "), "{request}");
    let text = body["text"].as_str().unwrap();
    assert!(text.starts_with("app: main is broken at "), "{text}");
    assert!(text.contains("Say \"é\" to &lt;!channel&gt; &amp; @\u{200b}here: failed"), "{text}");
}

#[test]
fn the_mail_recipe_sends_the_message() {
    let command = |_: &World, port| {
        format!("mail smtp://127.0.0.1:{port} ci@example.invalid team@example.invalid")
    };
    let said = told(command, |mut caller| {
        let (mut said, mut reply) = (Vec::<String>::new(), "220 ready");
        while said.last().is_none_or(|line| line != "QUIT") {
            write!(caller.get_mut(), "{reply}\r\n").unwrap();
            if reply.starts_with("354") {
                said.extend(lines_until(".", &mut caller));
            } else {
                said.push(caller.by_ref().lines().next().unwrap().unwrap());
            }
            reply = if said.last().unwrap() == "DATA" { "354 go on" } else { "250 fine" };
        }
        said.join("\n")
    });
    for words in
        ["RCPT TO:<team@example.invalid>", "Subject: =?UTF-8?B?YXBwOiBicm9rZW4gbWFpbg==?=", TITLE]
    {
        assert!(said.contains(words), "{said}");
    }
}
