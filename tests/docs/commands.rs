//! Runs each page's commands from top to bottom in one shell, as a reader would.
//!
//! The shell has namespaces of its own. So the commands keep the ports that the page shows, reach
//! neither another host nor the machine's `/sys`, and leave no process behind.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use super::page::{Block, Page};
use super::{assert_no, checkout};
use crate::harness::{Turn, installed_tools, isolated, outcome, search_path};

/// Only a page that is failing ever takes this long.
const PATIENCE: &str = "10m";

#[test]
fn the_pages_without_a_control_plane_run() {
    assert_no(pages().filter(|page| !starts_control_plane(page)).filter_map(|page| fault(&page)));
}

#[test]
fn the_pages_with_a_control_plane_run() {
    assert_no(pages().filter(starts_control_plane).filter_map(|page| {
        let _turn = Turn::wait();
        fault(&page)
    }));
}

#[test]
fn a_failed_command_and_other_output_are_faults() {
    let fault = |commands: &str, shown: &str| {
        let block = Block { line: 7, commands: commands.into(), shown: shown.into() };
        fault(&Page { path: "page.md".into(), blocks: vec![block], ..Page::default() })
    };
    assert_eq!(fault("sleep 1000 & seq 5", "2\n...\n4\n"), None);
    assert!(fault("seq 5", "4\n2\n").unwrap().starts_with("page.md:7: it does not print \"2\""));
    assert!(fault("kwatt explain nowhere 1 | cat; true", "").unwrap().contains("nowhere"));
}

/// Those that have commands, and `KWATT_PAGE` in their path if that is set.
fn pages() -> impl Iterator<Item = Page> {
    let chosen = env::var("KWATT_PAGE").unwrap_or_default();
    let is_chosen = move |page: &Page| page.path.to_string_lossy().contains(&chosen);
    Page::all().into_iter().filter(is_chosen).filter(|page| !page.blocks.is_empty())
}

fn starts_control_plane(page: &Page) -> bool {
    page.blocks.iter().flat_map(|block| block.commands.lines()).any(|line| {
        line.contains("kwatt cluster up")
            || (line.contains("kwatt scenario run") && !line.contains("--standalone"))
    })
}

/// Runs a page, and tells what is wrong with the first block that does not do as shown.
fn fault(page: &Page) -> Option<String> {
    let home = tempfile::tempdir().unwrap();
    let mut script = String::new();
    for Block { line, commands, .. } in &page.blocks {
        script += &format!("exec >>~/{line}.log 2>&1\n{commands}\ntouch ~/{line}.done\n");
    }
    fs::write(home.path().join("page.sh"), script).unwrap();
    let began = Instant::now();
    let ending = outcome(&mut shell(home.path())).err().unwrap_or_default();
    println!("{} took {:.1?}", page.path.display(), began.elapsed());

    page.blocks.iter().find_map(|Block { line, commands, shown }| {
        let printed = fs::read(home.path().join(format!("{line}.log"))).unwrap_or_default();
        let printed = String::from_utf8_lossy(&printed);
        if env::var_os("KWATT_PAGE").is_some() {
            println!("{commands}{printed}");
        }
        let problem = match home.path().join(format!("{line}.done")).exists() {
            true => format!("it does not print {:?}", first_missing(shown, &printed)?),
            false => format!("it failed: {ending}"),
        };
        Some(format!("{}:{line}: {problem}\n{commands}{printed}", page.path.display()))
    })
}

/// A page may leave lines out, with or without `...`, but shows the others whole and in order.
fn first_missing<'a>(shown: &'a str, printed: &str) -> Option<&'a str> {
    let mut printed = printed.lines().map(str::trim_end);
    let mut shown = shown.lines().filter(|line| !["", "..."].contains(line));
    shown.find(|line| !printed.any(|it| it == *line))
}

fn shell(home: &Path) -> Command {
    let mut shell = isolated("timeout", home);
    shell.env("PATH", programs());
    shell.args(["--verbose", "--signal=KILL", PATIENCE, "unshare"]);
    if !rustix::process::geteuid().is_root() {
        shell.arg("--map-root-user");
    }
    shell.args(["--net", "--pid", "--mount-proc", "--kill-child", "bash"]);
    shell.arg(checkout().join("tests/docs/enter.sh")).arg(home.join("page.sh"));
    shell
}

/// The tested binary comes first, and then the Python that has the libraries.
fn programs() -> OsString {
    let built = Path::new(env!("CARGO_BIN_EXE_kwatt")).parent().unwrap().to_owned();
    let others = search_path();
    let folders = [built, installed_tools()].into_iter().chain(env::split_paths(&others));
    env::join_paths(folders).unwrap()
}
