//! How waits, slowdowns and energy are spread over the jobs that started.

use kwatt_engine::JobSnapshot;
use kwatt_model::names::grouped;
use kwatt_model::{Job, Joules, Span};
use kwatt_report::Timing;
use plotters::style::Color;
use serde::{Deserialize, Serialize};

use crate::chart::{Axis, Bar, Chart, FULL, bar_chart, colours};
use crate::quantity::{Quantity, percent};

/// The longest wait of each class but the last.
const CLASSES: [(Span, &str); 9] = [
    (Span::ZERO, "not at all"),
    (Span::from_secs(10), "up to 10 s"),
    (Span::from_secs(60), "10 s to 1 min"),
    (Span::from_secs(600), "1 to 10 min"),
    (Span::from_secs(3_600), "10 min to 1 h"),
    (Span::from_secs(6 * 3_600), "1 to 6 h"),
    (Span::from_secs(86_400), "6 h to 1 day"),
    (Span::from_secs(7 * 86_400), "1 to 7 days"),
    (Span::FOREVER, "over 7 days"),
];
const MOST_DOTS: usize = 600;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Jobs {
    by_wait: [u64; CLASSES.len()],
    started: u64,
    /// One job in two to this power has a dot.
    thinnings: u32,
    /// Slowdown and energy.
    dots: Vec<(f64, Joules)>,
}

impl Jobs {
    #[inline]
    pub(super) fn add(&mut self, job: &Job, run: &JobSnapshot) {
        if job.is_underway() {
            return;
        }
        let timing = Timing::of(job, run);
        self.by_wait[CLASSES.iter().filter(|(longest, _)| timing.wait > *longest).count()] += 1;
        if self.started.trailing_zeros() >= self.thinnings {
            self.add_dot((timing.bounded_slowdown(), run.energy.total()));
        }
        self.started += 1;
    }

    #[cold]
    fn add_dot(&mut self, dot: (f64, Joules)) {
        self.dots.push(dot);
        if self.dots.len() > MOST_DOTS {
            self.dots = self.dots.iter().copied().step_by(2).collect();
            self.thinnings += 1;
        }
    }

    /// `None` if no job waited.
    pub(super) fn waits(&self) -> Option<Chart> {
        let longest = self.by_wait.iter().rposition(|jobs| *jobs > 0).filter(|class| *class > 0)?;
        let bars = CLASSES.iter().zip(self.by_wait).take(longest + 1).map(|((_, name), jobs)| {
            let text = format!("{} ({})", grouped(jobs), percent(jobs as f64, self.started as f64));
            Bar::plain(*name, jobs as f64, colours::ORANGE, text)
        });
        let axis = ("jobs that started", Quantity::Count);
        Some(bar_chart("waits", "How long jobs waited", axis, bars.collect()))
    }

    pub(super) fn scatter(&self) -> Option<Chart> {
        let dots = self.dots.iter().map(|(slowdown, energy)| (*slowdown, energy.0));
        let dots: Vec<_> = dots.filter(|(_, joules)| *joules > 0.0).collect();
        dots.first()?;
        let x = dots.iter().map(|dot| dot.0).chain([1.0]);
        let x = Axis::logarithmic("bounded slowdown (log scale)", 1.0, x, |it| grouped(it as u64));
        let y = dots.iter().map(|dot| dot.1);
        let y = Axis::logarithmic("energy of a job (log scale)", 3_600.0, y, |watt_hours| {
            let (size, unit) = Quantity::Energy.unit(watt_hours * 3_601.0);
            format!("{} {unit}", (watt_hours * 3_600.0 / size) as f32)
        });
        let mut chart = Chart::new("tradeoff", "Energy against slowdown", (FULL, 260), x, y);
        let opacity = if dots.len() < 50 { 0.9 } else { 0.4 };
        dots.into_iter().for_each(|dot| chart.dot(dot, 3, colours::BLUE.mix(opacity)));
        let sample = match self.thinnings {
            0 => "Each dot is a job.".into(),
            n => format!("Each dot is a job; one in {} is shown.", grouped(1 << n)),
        };
        Some(chart.noting(sample + " Its bounded slowdown is (wait + run time) / run time, where a run counts as at least 10 s."))
    }
}
