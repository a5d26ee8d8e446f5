//! Headless Chromium with one tab, driven over the DevTools protocol.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::process::{isolated, search_path};
use super::{number, wait_until};

/// Chromium expects its two pipes as files 3 and 4.
const WITH_PIPES: &str = r#"exec "$@" 3<&0 4>&1 </dev/null >chromium.log 2>&1"#;
const FLAGS: &str = "--headless --remote-debugging-pipe --user-data-dir=profile \
    --window-size=1280,900 --no-first-run --no-proxy-server --disable-gpu --disable-dev-shm-usage \
    --disable-quic --disable-sync --disable-background-networking --disable-component-update";

pub(crate) struct Browser {
    process: Child,
    messages: BufReader<ChildStdout>,
    session: Option<Value>,
    /// Since the page was opened.
    events: Vec<Value>,
    folder: TempDir,
}

impl Browser {
    pub(crate) fn start() -> Self {
        let name = env::var("CHROMIUM").unwrap_or_else(|_| "chromium".into());
        let path = search_path();
        assert!(
            env::split_paths(&path).any(|folder| folder.join(&name).is_file()),
            "there is no {name}: install Chromium, or set CHROMIUM to it or to Chrome"
        );
        let folder = tempfile::tempdir().unwrap();
        let mut command = isolated("/bin/sh", folder.path());
        command.env("PATH", path).args(["-c", WITH_PIPES, "sh", &name]);
        // Chromium's sandbox refuses to start as root.
        let sandbox = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        command.args(FLAGS.split_whitespace().chain(sandbox));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let messages = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, messages, session: None, events: Vec::new(), folder };

        let mut target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        target["flatten"] = true.into();
        browser.session = Some(browser.call("Target.attachToTarget", target)["sessionId"].take());
        for domain in ["Page", "Network", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Page.setLifecycleEventsEnabled", json!({"enabled": true}));
        browser
    }

    #[track_caller]
    pub(crate) fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": parameters});
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        let pipe = self.process.stdin.as_mut().unwrap();
        pipe.write_all(format!("{request}\0").as_bytes()).unwrap();
        let mut answer = loop {
            match self.receive() {
                answer if answer["id"] == 1 => break answer,
                event => self.events.push(event),
            }
        };
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.messages.read_until(0, &mut message).unwrap();
        let log = || std::fs::read_to_string(self.folder.path().join("chromium.log"));
        assert_eq!(message.pop(), Some(0), "Chromium has ended: {:?}", log());
        serde_json::from_slice(&message).unwrap()
    }

    /// Returns once the page has loaded.
    pub(crate) fn open(&mut self, url: &str) {
        self.events.clear();
        let loader = self.call("Page.navigate", json!({"url": url}))["loaderId"].take();
        let is_load = |event: &Value| event["name"] == "load" && event["loaderId"] == loader;
        while !self.seen("Page.lifecycleEvent").any(is_load) {
            let event = self.receive();
            self.events.push(event);
        }
    }

    /// The value of a JavaScript expression.
    #[track_caller]
    pub(crate) fn evaluate(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true});
        let mut outcome = self.call("Runtime.evaluate", parameters);
        assert!(outcome["exceptionDetails"].is_null(), "{expression}: {outcome}");
        outcome["result"]["value"].take()
    }

    /// The text of the first element that `selector` finds, or none unless that is visible.
    pub(crate) fn text(&mut self, selector: &str) -> String {
        let read = format!("(it => it?.checkVisibility() && it.innerText)({})", find(selector));
        self.evaluate(&read).as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub(crate) fn wait_for_text(&mut self, selector: &str, text: &str) {
        wait_until(&format!("{text:?} in {selector}"), || self.text(selector).contains(text));
    }

    /// Clicks with the mouse, once the element is visible.
    #[track_caller]
    pub(crate) fn click(&mut self, selector: &str) {
        let element = find(selector);
        wait_until(selector, || self.evaluate(&format!("{element}?.checkVisibility()")) == true);
        self.evaluate(&format!("{element}.scrollIntoView({{block: 'center'}})"));
        let frame = self.evaluate(&format!("{element}.getBoundingClientRect().toJSON()"));
        let middle = |from: &str, to: &str| number(&frame[from]).midpoint(number(&frame[to]));
        let (x, y) = (middle("left", "right"), middle("top", "bottom"));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Types over the content of an input.
    #[track_caller]
    pub(crate) fn fill(&mut self, selector: &str, text: &str) {
        self.click(selector);
        self.evaluate("document.activeElement.select()");
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Presses a key such as `Enter` or `ArrowDown`.
    pub(crate) fn press(&mut self, key: &str) {
        let text = if key == "Enter" { "\r" } else { "" };
        self.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": key, "text": text}));
        self.call("Input.dispatchKeyEvent", json!({"type": "keyUp", "key": key}));
    }

    /// The URLs that the page has asked for, its own included.
    pub(crate) fn requests(&mut self) -> Vec<String> {
        self.catch_up();
        let url = |sent: &Value| sent["request"]["url"].as_str().unwrap().to_owned();
        self.seen("Network.requestWillBeSent").map(url).collect()
    }

    /// All that the page and the browser have logged.
    pub(crate) fn console(&mut self) -> Vec<String> {
        self.catch_up();
        let methods = ["Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"];
        methods.into_iter().flat_map(|method| self.seen(method)).map(Value::to_string).collect()
    }

    /// Events are only read on the way to an answer.
    fn catch_up(&mut self) {
        self.evaluate("0");
    }

    fn seen(&self, method: &'static str) -> impl Iterator<Item = &Value> {
        self.events.iter().filter(move |it| it["method"] == method).map(|event| &event["params"])
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes the pipe, and Chromium ends when that does.
        let _ = self.process.wait();
    }
}

fn find(selector: &str) -> String {
    format!("document.querySelector({})", json!(selector))
}
