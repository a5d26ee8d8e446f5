//! The budget, the carbon and the price on a run's clock.

mod args;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use kwatt_engine::{Budget, BudgetMode, Grid, RunError, Settings, Shift};
use kwatt_formats::epoch::timestamp;
use kwatt_formats::series::Timetable;
use kwatt_model::{Series, Span, Time, Watts};
use kwatt_physics::Host;

use args::ShiftBy;
pub(super) use args::SupplyArgs;

/// The series of a run, before it is known when that starts.
pub(super) struct Supply {
    budget: Option<Input>,
    carbon: Option<Input>,
    price: Option<Input>,
    mode: BudgetMode,
    shift: Option<(ShiftBy, Span)>,
    dating: Dating,
}

enum Input {
    Constant(f64),
    File(PathBuf, Timetable),
}

/// How the run's clock relates to the calendar.
#[derive(Clone, Copy)]
enum Dating {
    /// The run starts then.
    Given(Time),
    /// Its times are dates.
    Own,
    /// Its time 0 is then, if the trace says.
    Origin(Option<Time>),
}

impl Supply {
    fn inputs(&self) -> impl Iterator<Item = &Input> {
        [&self.budget, &self.carbon, &self.price].into_iter().flatten()
    }

    /// Tells of guesses, and of a budget that even idle nodes exceed. If they always do, that is an
    /// error. Where nodes `may_sleep`, their power when off counts.
    pub(super) fn warnings(&self, hosts: &[Host], may_sleep: bool) -> Result<Vec<String>> {
        let tables = self
            .inputs()
            .filter_map(|input| if let Input::File(_, table) = input { Some(table) } else { None });
        let mut warnings: Vec<String> = tables.flat_map(|table| table.warnings.clone()).collect();
        if let Some(
            (ShiftBy::Carbon, Some(Input::Constant(_)), _)
            | (ShiftBy::Price, _, Some(Input::Constant(_))),
        ) = self.shift.map(|(by, _)| (by, &self.carbon, &self.price))
        {
            warnings.push(
                "--shift has no effect, because all hours are alike; expected a time series".into(),
            );
        }
        let Some(budget) = self.budget.as_ref().map(|input| input.series(Span::ZERO)) else {
            return Ok(warnings);
        };
        let values = || budget.steps().iter().filter_map(|(_, watts)| watts.map(Watts));
        let (lowest, highest) =
            (values().fold(Watts(f64::MAX), Watts::min), values().fold(Watts::ZERO, Watts::max));
        let idle: Watts = hosts.iter().map(|host| host.hardware.idle_power()).sum();
        let off: Watts = hosts.iter().map(|host| host.hardware.sleep().off).sum();
        let (least, state, advice) = if may_sleep {
            (off, "switched off", "")
        } else {
            (idle, "idle", "; raise it, or add --shutdown-after")
        };
        ensure!(
            highest >= least,
            "the power budget of {highest:.0} is below the {least:.0} that the cluster draws {state}, so no job could run{advice}"
        );
        if lowest < idle {
            warnings.push(format!("the power budget goes down to {lowest:.0}, below the {idle:.0} that the cluster draws idle"));
        }
        Ok(warnings)
    }

    /// Gives the series to settings that have their start.
    pub(super) fn apply(&self, settings: &mut Settings) -> Result<()> {
        let start = settings.start;
        let series = |input: &Option<Input>| {
            let on_clock =
                |input: &Input| Ok::<_, Error>(Arc::new(input.series(self.offset(input, start)?)));
            input.as_ref().map(on_clock).transpose()
        };
        settings.grid = Grid { carbon: series(&self.carbon)?, price: series(&self.price)? };
        settings.budget = series(&self.budget)?.map(|watts| Budget { watts, mode: self.mode });
        if let Some(gap) = settings.budget.as_ref().and_then(|budget| budget.watts.gap_from(start))
        {
            bail!(self.uncovered(self.budget.as_ref(), "budget", &gap, start));
        }
        settings.shift = self.shift.and_then(|(by, most)| {
            let series = match by {
                ShiftBy::Carbon => &settings.grid.carbon,
                ShiftBy::Price => &settings.grid.price,
            };
            Some(Shift::new(series.clone()?, most))
        });
        Ok(())
    }

    /// What takes a file's times to those of a run that begins at `start`.
    fn offset(&self, input: &Input, start: Time) -> Result<Span> {
        let Input::File(path, table) = input else { return Ok(Span::ZERO) };
        Ok(match self.dating {
            _ if !table.is_calendar => start.offset(),
            Dating::Given(date) => start - date,
            Dating::Own => Span::ZERO,
            // Results date a trace of offsets from 1970, and a series may follow them.
            Dating::Origin(_) if table.start() < Time::EARLIEST_UNIX => Span::ZERO,
            Dating::Origin(origin) => {
                let problem = || {
                    let (path, first) = (path.display(), date(table.start()));
                    format!(
                        "{path} has dates from {first} on, and the trace has none, so it does not cover the run; say when the run starts with --start-date"
                    )
                };
                Time::ZERO - origin.with_context(problem)?
            }
        })
    }

    /// Puts the file and its own times into an error about a gap.
    pub(super) fn explain(&self, error: Error, start: Time) -> Error {
        let Some(RunError::Uncovered { series, gap }) = error.downcast_ref() else { return error };
        let input = if *series == "carbon" { &self.carbon } else { &self.price };
        anyhow!(self.uncovered(input.as_ref(), series, gap, start))
    }

    fn uncovered(
        &self,
        input: Option<&Input>,
        what: &str,
        gap: &Range<Time>,
        start: Time,
    ) -> String {
        let Some(input @ Input::File(path, table)) = input else {
            return format!("the {what} has a gap");
        };
        let back = Span::ZERO - self.offset(input, start).unwrap_or_default();
        let written = |time: Time| match table.is_calendar {
            true => date(time + back),
            false => format!("{} s", (time + back).offset().as_secs()),
        };
        let until =
            if gap.end == Time::NEVER { "on".into() } else { format!("to {}", written(gap.end)) };
        let advice = if gap.start == start && table.is_calendar {
            "; --start-date moves the run to another date"
        } else if self.shift.is_some() {
            "; a smaller --max-shift would end the run sooner"
        } else {
            ""
        };
        format!(
            "{} does not cover the run: it has a gap, with no {what} from {} {until}{advice}",
            path.display(),
            written(gap.start)
        )
    }
}

impl Input {
    fn series(&self, shift: Span) -> Series {
        match self {
            Self::Constant(value) => Series::constant(*value),
            Self::File(_, table) => table.series(shift),
        }
    }
}

fn date(time: Time) -> String {
    timestamp(time).to_string()
}
