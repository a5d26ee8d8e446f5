//! What `rocm-smi` changes.

use kwatt_gpufiles::{Error, Power};

use super::Arguments;
use super::report::Report;
use crate::amdgpu::{Card, Profile};

/// As the tool numbers them, from 1. The kernel's numbers differ.
pub(super) const PROFILES: [&str; 7] =
    ["CUSTOM", "VIDEO", "POWER SAVING", "COMPUTE", "VR", "3D FULL SCREEN", "BOOTUP DEFAULT"];

const LEVELS: [&str; 4] = ["auto", "low", "high", "manual"];

const WARNING: &str = "
          ******WARNING******

          A power cap above the factory setting is outside the GPU's specification.
";

/// The user has not accepted the warning.
pub(super) struct Declined;

pub(super) fn is_profile(profile: &Profile, name: &str) -> bool {
    profile.name.replace('_', " ") == name
}

pub(super) fn apply(
    asked: &Arguments,
    cards: &[Card],
    report: &mut Report,
) -> Result<(), Declined> {
    if let Some(level) = &asked.setperflevel {
        report
            .section("Set Performance Level", cards, |report, card| set_level(card, level, report));
    }
    let reset = asked.resetpoweroverdrive.then_some("0");
    for watts in [asked.setpoweroverdrive.as_deref(), reset].into_iter().flatten() {
        set_caps(cards, watts, asked.autorespond.clone(), report)?;
    }
    if let Some(profile) = &asked.setprofile {
        report.section("Set Power Profile", cards, |report, card| {
            set_profile(card, profile, report);
        });
    }
    Ok(())
}

fn cause(error: Error) -> &'static str {
    match error {
        Error::Unsupported => "Not supported on the given system",
        Error::Denied => "Permission denied",
        Error::Invalid => "Invalid arguments provided",
        Error::Lost | Error::Unknown => "Problem accessing a file",
    }
}

fn set_level(card: &Card, level: &str, report: &mut Report) {
    if !LEVELS.contains(&level) {
        report.fail(card, "Unable to set Performance Level");
        return report.console.complain(format_args!("ERROR: Invalid Performance level: {level}"));
    }
    match card.set_level(level) {
        Ok(()) => report.note(card, format_args!("Performance level set to {level}")),
        Err(error) => report.fail(card, format_args!("set_perf_level, {}", cause(error))),
    }
}

fn set_caps(
    cards: &[Card],
    text: &str,
    mut answer: Option<String>,
    report: &mut Report,
) -> Result<(), Declined> {
    let Ok(watts) = text.trim().parse::<i64>() else {
        cards.iter().for_each(|card| report.fail(card, "Unable to set Power OverDrive"));
        report.console.complain(format_args!("ERROR: {text} is not an integer"));
        return Ok(());
    };
    report.banner(if watts == 0 {
        " Reset GPU Power OverDrive "
    } else {
        " Set GPU Power OverDrive "
    });
    let mut is_accepted = false;
    for card in cards.iter().filter(|card| !card.is_secondary_die()) {
        let Some((cap, usual)) = checked_cap(card, watts, report) else { continue };
        if cap > usual && !is_accepted {
            report.console.say(WARNING);
            let answer = answer.take();
            let answer =
                answer.unwrap_or_else(|| report.console.ask("Do you accept these terms? [y/N] "));
            if !["y", "Y", "yes", "Yes", "YES"].contains(&answer.as_str()) {
                return Err(Declined);
            }
            is_accepted = true;
        }
        let whole = cap.watts() as u64;
        match card.cap().set(cap) {
            Ok(()) if watts == 0 => {
                report.note(card, format_args!("Successfully reset Power OverDrive to: {whole}W"));
            }
            Ok(()) => report.note(card, format_args!("Successfully set power to: {whole}W")),
            Err(error) => {
                report.fail(card, format_args!("set_power_cap, {}", cause(error)));
                report.fail(card, format_args!("Unable to set Power OverDrive to {whole}W"));
            }
        }
    }
    report.banner("");
    Ok(())
}

/// The cap to set, if it is in range, and the highest that needs no warning.
fn checked_cap(card: &Card, watts: i64, report: &mut Report) -> Option<(Power, Power)> {
    let cap = card.cap();
    let (Ok(range), Ok(default)) = (cap.range(), cap.default()) else {
        report.fail(card, "Unable to parse Power OverDrive range");
        return None;
    };
    let wanted = if watts == 0 { default } else { Power::from_watts(watts as f64) };
    if watts >= 0 && range.contains(&wanted) {
        return Some((wanted, default.max(cap.current().unwrap_or(default))));
    }
    let (side, bound) =
        if wanted > *range.end() { ("greater", range.end()) } else { ("less", range.start()) };
    report.fail(card, "Unable to set Power OverDrive");
    report.console.complain(format_args!(
        "ERROR: GPU[{}]\t\t: Value cannot be {side} than: {}W ",
        card.index,
        bound.watts() as u64
    ));
    None
}

fn set_profile(card: &Card, text: &str, report: &mut Report) {
    let words = text.replace('_', " ").to_uppercase();
    let Some((_, name)) =
        (1..).zip(PROFILES).find(|(number, name)| text.parse() == Ok(*number) || *name == words)
    else {
        return report
            .fail(card, format_args!("Unable to set profile to: {text} (UNKNOWN profile)"));
    };
    let outcome = card.profiles().and_then(|present| {
        match present.iter().find(|profile| is_profile(profile, name)).ok_or(Error::Unsupported)? {
            profile if profile.is_active => {
                card.set_level("manual").map(|()| "Profile was already set to")
            }
            profile => card.set_profile(profile).map(|()| "Successfully set profile to"),
        }
    });
    match outcome {
        Ok(done) => report.value(card, done, Ok(name)),
        Err(error) => report.fail(card, format_args!("set_power_profile, {}", cause(error))),
    }
}
