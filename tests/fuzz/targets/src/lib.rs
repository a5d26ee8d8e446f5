//! The targets of `make fuzz`: each hands bytes to one of kwatt's parsers, and uses what comes out.
//!
//! A finding is a panic, an overflow, a hang, too much memory, or a result that is not finite. Each
//! target has a folder in `tests/fuzz/seeds`, whose files `make test` replays; an input that has
//! found something goes there. No target writes outside its scratch folder, starts a program, or
//! connects to anything but its own server.

mod cluster;
mod protocols;
mod replay;
mod scratch;
mod server;
mod slurm;
mod studies;
mod sysfs;
mod traces;
mod values;

use std::env;
use std::sync::LazyLock;

/// Says whether the input was accepted.
pub type Target = fn(&[u8]) -> bool;

const TARGETS: [(&str, Target); 25] = [
    ("calibration", studies::calibration),
    ("checkpoint", kwatt_control::fuzzing::checkpoint),
    ("cluster", cluster::cluster),
    ("events", traces::events),
    ("extender", kwatt_extender::fuzzing::answer),
    ("generator", studies::generator),
    ("gpu-tools", server::gpu_tools),
    ("http", server::http),
    ("inspector", protocols::inspector),
    ("lockstep", kwatt_control::fuzzing::lockstep),
    ("policy", protocols::policy),
    ("predictions", traces::predictions),
    ("profile", cluster::profile),
    ("replay", traces::replayed),
    ("results", studies::results),
    ("scenario", studies::scenario),
    ("series", traces::series),
    ("settings", cluster::settings),
    ("slurm-conf", slurm::conf),
    ("slurm-dump", slurm::dump),
    ("sweep", studies::sweep),
    ("sysfs", sysfs::writes),
    ("sysfs-restart", sysfs::restart),
    ("trace", traces::trace),
    ("value", values::value),
];

/// The target that `KWATT_FUZZ_TARGET` names.
pub static CHOSEN: LazyLock<Target> = LazyLock::new(|| {
    let name = env::var("KWATT_FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.iter().find(|(known, _)| *known == name);
    found.expect("KWATT_FUZZ_TARGET names a folder of tests/fuzz/seeds").1
});

/// Whether `outcome` is a success. A refusal must be able to say why.
fn is_accepted<T>(outcome: Result<T, impl ToString>) -> bool {
    let Some(why) = outcome.err().map(|refusal| refusal.to_string()) else { return true };
    assert_ne!(why, "");
    if cfg!(test) {
        println!("  refused: {why}");
    }
    false
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn every_target_survives_its_seeds_and_accepts_one() {
        assert_eq!(fs::read_dir("../seeds").unwrap().count(), TARGETS.len());
        let accepts_none = TARGETS.iter().filter(|(name, target)| {
            let seeds = fs::read_dir(format!("../seeds/{name}")).unwrap();
            let accepted = seeds.map(|seed| seed.unwrap().path()).filter(|seed| {
                println!("{}", seed.display());
                target(&fs::read(seed).unwrap())
            });
            accepted.count() == 0
        });
        assert_eq!(Vec::from_iter(accepts_none.map(|(name, _)| *name)), [""; 0]);
        // The server still writes there.
        let _ = fs::remove_dir_all(scratch::folder(""));
    }
}
