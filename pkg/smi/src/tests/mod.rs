//! The tools, on trees that no emulator looks after.

mod amd;
mod nvidia;
mod starting;

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use crate::console::Console;

/// A node in a temporary folder.
struct Tree {
    root: tempfile::TempDir,
    variables: Vec<(&'static str, OsString)>,
    input: &'static str,
}

#[derive(Debug, PartialEq)]
struct Ran {
    exit: u8,
    out: String,
    err: String,
}

impl Tree {
    fn new(tools: &str) -> Self {
        let tree = Self { root: tempfile::tempdir().unwrap(), variables: Vec::new(), input: "" };
        tree.put("state/tools.json", &format!(r#"{{"schemaVersion": 1, "tools": {tools}}}"#));
        fs::create_dir(tree.path("sys")).unwrap();
        tree
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join("node").join(path)
    }

    fn put(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), format!("{text}\n")).unwrap();
    }

    /// Each line is a file's name and its text, in which `|` ends a line.
    fn put_all(&self, folder: &str, files: &str) {
        for (name, text) in files.lines().filter_map(|line| line.trim().split_once(' ')) {
            self.put(&format!("{folder}/{name}"), &text.replace('|', "\n"));
        }
    }

    fn get(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn run_into(&self, line: &str, out: &mut dyn Write) -> (u8, String) {
        let words: Vec<_> = line.split(' ').map(String::from).collect();
        let variable = |name: &str| {
            self.variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone())
        };
        let (mut input, mut err) = (self.input.as_bytes(), Vec::new());
        let link = self.path("bin").join(&words[0]);
        let exit = {
            let mut console = Console::new(&mut input, out, &mut err);
            crate::run(&words[0], &link, &words[1..], &variable, &mut console)
        };
        (exit, String::from_utf8(err).unwrap())
    }

    fn run(&self, line: &str) -> Ran {
        let mut out = Vec::new();
        let (exit, err) = self.run_into(line, &mut out);
        Ran { exit, out: String::from_utf8(out).unwrap(), err }
    }

    /// The stdout of a call that must exit so, with nothing on stderr.
    #[track_caller]
    fn exits(&self, exit: u8, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!((ran.exit, ran.err.as_str()), (exit, ""), "{line}: {}", ran.out);
        ran.out
    }

    /// The stderr of a call that must exit so.
    #[track_caller]
    fn complains(&self, exit: u8, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.exit, exit, "{line}: {ran:?}");
        ran.err
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
