//! The flags that switch nodes off, and those that say what switching takes.

use kwatt_engine::Shutdown;
use kwatt_formats::series::Quantity;
use kwatt_model::{BadValue, Span, Watts};
use kwatt_physics::Host;
use kwatt_report::RunSettings;

use super::cluster::alter_hardware;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Shutdown")]
pub(super) struct ShutdownArgs {
    /// Switch a node off once it has been idle for this long; it boots when a job needs it
    #[arg(long, value_name = "DURATION", conflicts_with = "replay")]
    shutdown_after: Option<Span>,
    /// Keep so many nodes without a job switched on [default: 0]
    #[arg(long, value_name = "N", requires = "shutdown_after")]
    keep_warm: Option<u32>,
    /// What a node draws while it is off [default: its hardware's, else 9.75W]
    #[arg(long, value_name = "WATTS", value_parser = power)]
    off_power: Option<Watts>,
    /// How long it takes to boot [default: its hardware's, else 151.52s]
    #[arg(long, value_name = "DURATION")]
    boot_time: Option<Span>,
    /// What it draws meanwhile [default: its hardware's, else 1.32 times its idle power]
    #[arg(long, value_name = "WATTS", value_parser = power)]
    boot_power: Option<Watts>,
    /// How long it takes to shut down [default: its hardware's, else 6.1s]
    #[arg(long, value_name = "DURATION")]
    shutdown_time: Option<Span>,
    /// What it draws meanwhile [default: its hardware's, else 1.06 times its idle power]
    #[arg(long, value_name = "WATTS", value_parser = power)]
    shutdown_power: Option<Watts>,
}

fn power(text: &str) -> Result<Watts, BadValue> {
    Quantity::Power.parse(text).map(Watts)
}

impl ShutdownArgs {
    pub(super) fn shutdown(&self) -> Option<Shutdown> {
        Some(Shutdown { after: self.shutdown_after?, keep_warm: self.keep_warm.unwrap_or(0) })
    }

    /// Each figure that is given, under its name in `summary.json`.
    fn figures(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let (watts, seconds) = (|it: Watts| it.0, Span::as_secs);
        let all = [
            ("off_power_w", self.off_power.map(watts)),
            ("boot_time_s", self.boot_time.map(seconds)),
            ("boot_power_w", self.boot_power.map(watts)),
            ("shutdown_time_s", self.shutdown_time.map(seconds)),
            ("shutdown_power_w", self.shutdown_power.map(watts)),
        ];
        all.into_iter().filter_map(|(name, figure)| Some((name, figure?)))
    }

    pub(super) fn has_figures(&self) -> bool {
        self.figures().next().is_some()
    }

    pub(super) fn describe(&self, described: RunSettings) -> RunSettings {
        self.figures().fold(described, |it, (name, figure)| it.with(name, figure))
    }

    /// Puts the figures that are given in the place of the hosts' own.
    pub(super) fn refit(&self, hosts: &mut [Host]) {
        if !self.has_figures() {
            return;
        }
        alter_hardware(hosts, |hardware| {
            let mut sleep = hardware.sleep();
            sleep.off = self.off_power.unwrap_or(sleep.off);
            for (switch, power, time) in [
                (&mut sleep.switching_on, self.boot_power, self.boot_time),
                (&mut sleep.switching_off, self.shutdown_power, self.shutdown_time),
            ] {
                (switch.power, switch.time) =
                    (power.unwrap_or(switch.power), time.unwrap_or(switch.time));
            }
            hardware.sleep = Some(sleep);
        });
    }
}
