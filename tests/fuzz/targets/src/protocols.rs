//! What a policy command answers, and what is typed at the inspector.

use kwatt_command::fuzzing::Script;
use kwatt_engine::Advisers;
use kwatt_sched::Backfill;

use crate::cluster::HOSTS;
use crate::is_accepted;
use crate::replay::{self, Unwatched};
use crate::traces::BATCH_JOBS;

pub(crate) fn policy(input: &[u8]) -> bool {
    let Some(mut script) = Script::new(input) else { return false };
    let mut advisers = Advisers::default();
    advisers.policy = Some(&mut script);
    is_accepted(replay::play(advisers, &HOSTS, &replay::settings(Backfill::Easy), &BATCH_JOBS))
}

pub(crate) fn inspector(input: &[u8]) -> bool {
    let (settings, mut observer) = (replay::settings(Backfill::Easy), Unwatched);
    let mut run = replay::start(Advisers::default(), &HOSTS, &settings, &BATCH_JOBS, &mut observer)
        .expect("the example starts");
    (0..3).for_each(|_| _ = run.step().expect("the example runs"));
    kwatt_control::fuzzing::inspector(&run, &String::from_utf8_lossy(input))
}
