//! Detached processes, which a later command can find again and tell from a stranger.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpid};
use serde::{Deserialize, Serialize};

use crate::error::During;
use crate::{Error, Result};

/// Longer than the time that `kwatt serve` gives open requests.
const TIME_TO_END: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(10);

/// All that it takes to start a program the same way again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<String>,
    /// Its whole environment, so that no `ETCD_*` or proxy variable of the user's reaches it.
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) directory: PathBuf,
}

impl Launch {
    /// This very program, in the directory from which the user's relative paths start.
    pub(crate) fn of_kwatt(
        arguments: Vec<String>,
        variables: BTreeMap<String, String>,
    ) -> Result<Self> {
        let program = env::current_exe().during("find this program")?;
        let directory = env::current_dir().during("find the working directory")?;
        Ok(Self { program, arguments, variables, directory })
    }

    /// Starts it in a process group of its own, out of reach of the terminal's signals.
    pub(crate) fn spawn(&self, log: &File) -> Result<Process> {
        let boot = this_boot()?;
        let output = || log.try_clone().during("open a log");
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env_clear().envs(&self.variables);
        command.current_dir(&self.directory).process_group(0);
        command.stdin(Stdio::null()).stdout(output()?).stderr(output()?);
        let child = command.spawn().during_on("start", &self.program)?;
        let pid = Pid::from_child(&child).as_raw_pid();
        // Nobody has waited for the child, so it is there even if it has ended already.
        let start_tick = Stat::of(pid).ok_or("it is not in /proc").during("find a process")?.start;
        Ok(Process { pid, start_tick, boot })
    }
}

/// One process for all time. A pid alone will not do, because pids are reused.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Process {
    pub(crate) pid: i32,
    start_tick: u64,
    boot: String,
}

impl Process {
    pub(crate) fn is_running(&self) -> bool {
        Stat::of(self.pid).is_some_and(|stat| stat.start == self.start_tick && !stat.has_ended)
            && this_boot().is_ok_and(|boot| boot == self.boot)
    }

    /// How a child of this process has exited, if it has. The answer is given only once.
    pub(crate) fn exit_status(&self) -> Option<u8> {
        let (_, status) = waitpid(Some(self.id()?), WaitOptions::NOHANG).ok()??;
        status.exit_status()?.try_into().ok()
    }

    /// Kills it, and what it has started.
    pub(crate) fn kill(&self) -> Result<()> {
        if self.is_running() {
            self.signal_group(Signal::KILL)?;
        }
        let began = Instant::now();
        while self.is_running() {
            if began.elapsed() > TIME_TO_END {
                return Err(Error::Lingering(self.pid));
            }
            thread::sleep(PAUSE);
        }
        Ok(())
    }

    fn id(&self) -> Option<Pid> {
        Pid::from_raw(self.pid.max(0))
    }

    fn signal_group(&self, signal: Signal) -> Result<()> {
        match self.id().map(|group| kill_process_group(group, signal)) {
            None | Some(Err(Errno::SRCH)) => Ok(()),
            Some(outcome) => outcome.during(&format!("signal process {}", self.pid)),
        }
    }
}

/// Asks them and what they have started to end, all at once, and kills whatever does not.
pub(crate) fn terminate<'a>(processes: impl IntoIterator<Item = &'a Process>) -> Result<()> {
    let mut running: Vec<_> = processes.into_iter().filter(|it| it.is_running()).collect();
    let mut outcome = all(running.iter().map(|process| process.signal_group(Signal::TERM)));
    let began = Instant::now();
    while !running.is_empty() && began.elapsed() < TIME_TO_END {
        thread::sleep(PAUSE);
        // A moment after its leader has gone, a group's number cannot be another's yet.
        let ended = running.extract_if(.., |process| !process.is_running());
        outcome = outcome.and(all(ended.map(|process| process.signal_group(Signal::KILL))));
    }
    outcome.and(all(running.into_iter().map(Process::kill)))
}

/// Takes every step, and gives the first failure. One that will not end is no reason to spare the rest.
pub(crate) fn all(steps: impl Iterator<Item = Result<()>>) -> Result<()> {
    steps.fold(Ok(()), Result::and)
}

fn this_boot() -> Result<String> {
    let file = Path::new("/proc/sys/kernel/random/boot_id");
    fs::read_to_string(file).during_on("run without Linux's", file)
}

/// What `/proc/PID/stat` says.
#[derive(Debug, PartialEq)]
struct Stat {
    /// In clock ticks since the boot.
    start: u64,
    has_ended: bool,
}

impl Stat {
    fn of(pid: i32) -> Option<Self> {
        Self::parse(&fs::read_to_string(format!("/proc/{pid}/stat")).ok()?)
    }

    fn parse(line: &str) -> Option<Self> {
        // Field 2 is the program's name in brackets, and may hold anything.
        let fields: Vec<_> = line.rsplit_once(')')?.1.split_whitespace().collect();
        let field = |number: usize| fields.get(number - 3).copied();
        let (state, threads, start) = (field(3)?, field(20)?, field(22)?);
        // A zombie's other threads may still hold its ports and files.
        let has_ended = matches!((state, threads), ("Z" | "X", "0" | "1"));
        Some(Self { start: start.parse().ok()?, has_ended })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sleeper() -> Process {
        let launch = Launch {
            program: crate::programs::find_program("sleep").unwrap(),
            arguments: vec!["60".into()],
            variables: BTreeMap::new(),
            directory: "/".into(),
        };
        launch.spawn(&tempfile::tempfile().unwrap()).unwrap()
    }

    #[test]
    fn a_reused_pid_is_left_alone() {
        let process = sleeper();
        let earlier = Process { start_tick: process.start_tick - 1, ..process.clone() };
        let before_a_reboot = Process { boot: "another".into(), ..process.clone() };
        for namesake in [earlier, before_a_reboot] {
            assert!(!namesake.is_running());
            namesake.kill().unwrap();
        }
        assert!(process.is_running());
        terminate([&process]).unwrap();
        assert!(!process.is_running());
    }

    #[test]
    fn a_zombie_has_ended_once_its_threads_have() {
        let stat = |state, threads| {
            Stat::parse(&format!(
                "7 (a) b) {state} 1 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 {threads} 0 99"
            ))
        };
        assert_eq!(stat("S", 1), Some(Stat { start: 99, has_ended: false }));
        assert_eq!(stat("Z", 3), Some(Stat { start: 99, has_ended: false }));
        assert_eq!(stat("Z", 1), Some(Stat { start: 99, has_ended: true }));
    }
}
