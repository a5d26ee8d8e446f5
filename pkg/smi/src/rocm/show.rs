//! What `rocm-smi` shows.

use kwatt_gpufiles::{Error, Power, Result};

use super::Arguments;
use super::report::{Report, or_absent};
use super::set::{PROFILES, is_profile};
use crate::amdgpu::Card;

type Section = fn(&[Card], &mut Report);

/// In the real tool's order, which is not that of the flags.
pub(super) fn sections(asked: &Arguments) -> impl Iterator<Item = Section> {
    let all: [(bool, Section); 11] = [
        (asked.showuniqueid, unique_id),
        (asked.showtemp, temperature),
        (asked.showperflevel, level),
        (asked.showmaxpower, cap),
        (asked.showprofile, profiles),
        (asked.showpower, power),
        (asked.showuse, usage),
        (asked.showmemuse, memory_usage),
        (asked.showbus, bus),
        (asked.showproductname, product),
        (asked.showmeminfo.is_some(), memory),
    ];
    all.into_iter().filter(|(is_asked, _)| *is_asked || asked.showallinfo).map(|(_, show)| show)
}

/// As Python prints a float: `300.0`.
fn watts(power: Result<Power>) -> Result<String> {
    power.map(|power| format!("{:?}", power.watts()))
}

fn memory_percent(card: &Card) -> Result<u64> {
    let used: u64 = card.attribute("mem_info_vram_used")?;
    used.saturating_mul(100)
        .checked_div(card.attribute("mem_info_vram_total")?)
        .ok_or(Error::Unknown)
}

/// The table of a call without arguments.
pub(super) fn summary(cards: &[Card], report: &mut Report) {
    let row = |cells: [String; 10]| cells.map(|cell| format!("{cell:<8}")).join(" ");
    let with = |unit: &str, value: Result<String>| or_absent(value.map(|value| value + unit));
    let headings =
        ["Device", "Node", "Temp", "Power", "SCLK", "MCLK", "Perf", "PwrCap", "VRAM%", "GPU%"];
    report.banner(" Concise Info ");
    report.text(row(headings.map(String::from)));
    report.banner("");
    for card in cards {
        report.text(row([
            card.index.to_string(),
            card.node_id().to_string(),
            with("°C", card.temperature().map(|(_, degrees)| format!("{degrees:.1}"))),
            with("W", card.socket_power().map(|power| format!("{:.1}", power.watts()))),
            with("Mhz", card.core_clock_mhz().map(|mhz| mhz.to_string())),
            with("Mhz", card.memory_clock_mhz().map(|mhz| mhz.to_string())),
            with("", card.level()),
            with("W", watts(card.cap().current())),
            with("%", memory_percent(card).map(|percent| percent.to_string())),
            with("%", card.attribute("gpu_busy_percent")),
        ]));
    }
    report.banner("");
}

fn unique_id(cards: &[Card], report: &mut Report) {
    report.section("Unique ID", cards, |report, card| {
        report.value(card, "Unique ID", card.unique_id().map(|id| format!("{id:#x}")));
    });
}

fn temperature(cards: &[Card], report: &mut Report) {
    report.section("Temperature", cards, |report, card| {
        let reading = card.temperature();
        let sensor = reading.as_ref().map_or("edge", |(sensor, _)| sensor);
        let key = format!("Temperature (Sensor {sensor}) (C)");
        report.value(card, &key, reading.map(|(_, degrees)| format!("{degrees:.1}")));
    });
}

fn level(cards: &[Card], report: &mut Report) {
    report.section("Show Performance Level", cards, |report, card| {
        report.value(card, "Performance Level", card.level());
    });
}

fn cap(cards: &[Card], report: &mut Report) {
    report.section("Power Cap", cards, |report, card| {
        report.value(card, "Max Graphics Package Power (W)", watts(card.cap().current()));
    });
}

fn profiles(cards: &[Card], report: &mut Report) {
    if !report.is_text() {
        return;
    }
    report.section("Show Power Profiles", cards, |report, card| {
        let Ok(present) = card.profiles() else {
            return report.note(card, "get_power_profiles, Not supported on the given system");
        };
        let available = (1..).zip(PROFILES).filter_map(|(number, name)| {
            Some((number, name, present.iter().find(|profile| is_profile(profile, name))?))
        });
        for (place, (number, name, profile)) in (1..).zip(available) {
            let star = if profile.is_active { "*" } else { "" };
            report.note(
                card,
                format_args!("{place}. Available power profile (#{number} of 7): {name}{star}"),
            );
        }
    });
}

fn power(cards: &[Card], report: &mut Report) {
    report.section("Power Consumption", cards, |report, card| {
        let kind = if card.instant_power().is_ok() { "Current Socket" } else { "Average" };
        match watts(card.socket_power()) {
            Err(_) if card.is_secondary_die() => {
                report.value(card, "Average Graphics Package Power (W)", Ok("N/A (Secondary die)"));
            }
            Err(_) if report.is_text() => report.fail(
                card,
                "Unable to get Average or Current Socket Graphics Package Power Consumption",
            ),
            draw => report.value(card, &format!("{kind} Graphics Package Power (W)"), draw),
        }
    });
}

fn usage(cards: &[Card], report: &mut Report) {
    report.section("% time GPU is busy", cards, |report, card| {
        report.value(card, "GPU use (%)", card.attribute::<u32>("gpu_busy_percent"));
    });
}

fn memory_usage(cards: &[Card], report: &mut Report) {
    report.section("Current Memory Use", cards, |report, card| {
        report.value(card, "GPU Memory Allocated (VRAM%)", memory_percent(card));
        let activity = card.attribute::<u32>("mem_busy_percent");
        report.value(card, "GPU Memory Read/Write Activity (%)", activity);
    });
}

fn bus(cards: &[Card], report: &mut Report) {
    report.section("PCI Bus ID", cards, |report, card| {
        report.value(card, "PCI Bus", Ok(card.address().to_uppercase()));
    });
}

fn product(cards: &[Card], report: &mut Report) {
    report.section("Product Info", cards, |report, card| {
        let sku = card.attribute("vbios_version").and_then(|version: String| {
            match version.split('-').collect::<Vec<_>>()[..] {
                [_, sku, _] => Ok(sku.to_owned()),
                _ => Err(Error::Unsupported),
            }
        });
        for (key, tabs, value) in [
            ("Card Series", "\t\t", card.attribute("product_name")),
            ("Card Model", "\t\t", card.attribute("device")),
            ("Card Vendor", "\t\t", Ok("Advanced Micro Devices, Inc. [AMD/ATI]".into())),
            ("Card SKU", "\t\t", sku),
            ("Subsystem ID", "\t", card.attribute("subsystem_device")),
            ("Device Rev", "\t\t", card.attribute("revision")),
            ("Node ID", "\t\t", Ok(card.node_id().to_string())),
            ("GUID", "\t\t", card.kfd_id().map(|id| id.to_string())),
            ("GFX Version", "\t\t", card.fact("gfx_version")),
        ] {
            report.value(card, key, Ok(format!("{tabs}{}", or_absent(value))));
        }
    });
}

fn memory(cards: &[Card], report: &mut Report) {
    report.section("Memory Usage (Bytes)", cards, |report, card| {
        let bytes = |name| card.attribute::<u64>(name);
        report.value(card, "VRAM Total Memory (B)", bytes("mem_info_vram_total"));
        report.value(card, "VRAM Total Used Memory (B)", bytes("mem_info_vram_used"));
    });
}
