//! The error of the model on measurements that it was not fitted to.

use std::fmt;

use kwatt_formats::InputError;
use kwatt_formats::text::Source;
use kwatt_model::names::{counted, grouped};
use kwatt_model::{GpuClass, Watts};
use kwatt_physics::CurvePoint;
use kwatt_report::words::{columns, printable};
use serde_json::{Value, json};

use super::machine::GpuJob;
use super::miss::{Miss, Split};
use super::read::{CapPoint, Content};
use super::response::{Fitted, misses};
use super::series::{Selection, Series};
use super::{curve, response, stem};

const SCHEMA: &str = "kwatt.held-out/v1";
const POOLED: &str = "pooled";

/// Mean absolute percentage errors, for each way to predict and each GPU model or file.
#[derive(Debug, Default)]
pub struct HeldOut {
    rows: Vec<Row>,
    series: u64,
    /// Those for which no profile would be written. They count like the others.
    unsupported: u64,
}

#[derive(Debug)]
struct Row {
    model: &'static str,
    /// `None` for all groups together.
    group: Option<String>,
    /// Only caps have one.
    time: Miss,
    power: Miss,
}

type Misses = Vec<(&'static str, [Miss; 2])>;

impl HeldOut {
    /// Fits each series of each table by itself.
    pub fn of(sources: &[Source], selection: &Selection, split: Split) -> Result<Self, InputError> {
        let mut all = Self::default();
        for source in sources {
            let refuse = |problem: String| InputError::new(source, problem);
            let (file, before) = (stem(source), all.points());
            match Content::read(source, selection)? {
                Some(Content::Caps(sweeps)) => all.add(
                    &sweeps,
                    &file,
                    |it| response::supported(it).is_ok(),
                    |it| of_caps(it, split),
                ),
                Some(Content::Loads(servers)) => all.add(
                    &servers,
                    &file,
                    |it| curve::supported(it).is_ok(),
                    |it| of_loads(it, split),
                ),
                None => Err("has no header such as cap,time,watts or load,watts".into()),
            }
            .map_err(refuse)?;
            if all.points() == before {
                return Err(refuse("has too few caps or loads to hold any out".into()));
            }
        }
        Ok(all)
    }

    fn add<Point>(
        &mut self,
        all: &[Series<Point>],
        file: &str,
        is_supported: impl Fn(&[Point]) -> bool,
        judge: impl Fn(&[Point]) -> Result<Misses, String>,
    ) -> Result<(), String> {
        for series in all {
            self.series += 1;
            self.unsupported += u64::from(!is_supported(&series.points));
            let misses = judge(&series.points).map_err(|it| format!("{}: {it}", series.label()))?;
            for (model, [time, power]) in misses.into_iter().filter(|(_, it)| it[1].points > 0) {
                for group in [None, Some(series.gpu().unwrap_or(file))] {
                    let row = self.row(model, group);
                    row.time += time;
                    row.power += power;
                }
            }
        }
        Ok(())
    }

    /// The rows of a model stay together.
    fn row(&mut self, model: &'static str, group: Option<&str>) -> &mut Row {
        let known =
            self.rows.iter().position(|it| it.model == model && it.group.as_deref() == group);
        let index = known.unwrap_or_else(|| {
            let last = self.rows.iter().rposition(|it| it.model == model);
            let index = last.map_or(self.rows.len(), |last| last + 1);
            let (time, power) = Default::default();
            self.rows.insert(index, Row { model, group: group.map(str::to_owned), time, power });
            index
        });
        &mut self.rows[index]
    }

    fn points(&self) -> u64 {
        self.rows.iter().map(|row| row.power.points).sum()
    }

    /// The same figures for a program. A row without a group is that of all groups together.
    pub fn to_json(&self) -> Value {
        let row = |Row { model, group, time, power }: &Row| {
            let time = (time.points > 0).then_some(time);
            json!({
                "model": model, "group": group, "points": power.points,
                "time_pct": time.map(|it| it.mean()), "worst_time_pct": time.map(|it| it.worst),
                "watts_pct": power.mean(), "worst_watts_pct": power.worst,
            })
        };
        let errors: Value = self.rows.iter().map(row).collect();
        json!({"schema": SCHEMA, "series": self.series, "unsupported": self.unsupported, "errors": errors})
    }
}

impl fmt::Display for HeldOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells = |miss: Miss| match miss.points {
            0 => ["-", "-"].map(String::from),
            _ => [format!("{:.2} %", miss.mean()), format!("{:.1} %", miss.worst)],
        };
        let groups =
            |model| self.rows.iter().filter(|it| it.model == model && it.group.is_some()).count();
        let shown = self.rows.iter().filter(|row| row.group.is_some() || groups(row.model) > 1);
        let rows = shown.map(|Row { model, group, time, power }| {
            let group = printable(group.as_deref().unwrap_or(POOLED));
            let front = [(*model).to_owned(), group, grouped(power.points)];
            [&front[..], &cells(*time), &cells(*power)].concat()
        });
        let header = ["MODEL", "GROUP", "POINTS", "TIME", "WORST", "WATTS", "WORST"];
        writeln!(f, "{}\n", columns(&header, 2, rows))?;
        let (series, unsupported) = (counted(self.series, "sweep"), self.unsupported);
        writeln!(
            f,
            "Mean absolute percentage errors over {series}, with {unsupported} that a fit would refuse."
        )
    }
}

fn of_caps(points: &[CapPoint], split: Split) -> Result<Misses, String> {
    let (known, held_out) = split.of(points);
    let on = |job: GpuJob| misses(&held_out, |cap| job.under(cap));
    let unfitted =
        |class: GpuClass| (class.name(), on(GpuJob::of_class(class, known[known.len() - 1])));
    Ok(vec![
        ("response", on(Fitted::to(&known)?.job())),
        ("interpolation", misses(&held_out, |cap| interpolated(&known, cap))),
        unfitted(GpuClass::Mixed),
        unfitted(GpuClass::ComputeBound),
    ])
}

/// The yardstick: straight lines of throughput and power between the known points around `cap`.
fn interpolated(known: &[CapPoint], cap: Watts) -> CapPoint {
    let next = known.partition_point(|point| point.cap < cap);
    let (below, above) = (known[next - 1], known[next]);
    let between =
        |low: f64, high: f64| low + (high - low) * ((cap - below.cap) / (above.cap - below.cap));
    let seconds = 1.0 / between(1.0 / below.seconds, 1.0 / above.seconds);
    CapPoint { cap, seconds, power: Watts(between(below.power.0, above.power.0)) }
}

fn of_loads(points: &[CurvePoint], split: Split) -> Result<Misses, String> {
    let (known, held_out) = split.of(points);
    let on = |cpu| [Miss::default(), curve::miss(&held_out, cpu)];
    Ok(vec![
        ("curve", on(curve::monotone(&known))),
        ("analytic", on(curve::analytic(&known)?)),
        ("analytic-unfitted", on(curve::through_ends(&known))),
    ])
}
