//! Lets another simulator follow the run second by second, and holds the run back for it.

mod endpoint;
pub(crate) mod protocol;
mod socket;
mod window;
pub(crate) mod zmtp;

use std::rc::Rc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::tz::Offset;
use kwatt_engine::Simulation;
use kwatt_model::{Span, Time};

use crate::ControlError;
use crate::signals::ATTENTION_SPAN;
pub use endpoint::Endpoint;
use protocol::{Reply, Request};
use socket::{Client, Socket};
use window::{Second, Window};

/// How many requests may wait for the run at once.
const MOST_WAITING: usize = 1_000;
const MICROS_PER_SECOND: i64 = 1_000_000;

/// How the lockstep server is set up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lockstep {
    /// Where it listens.
    pub endpoint: Endpoint,
    /// How far the run may get past the last acknowledged second.
    pub buffer: Span,
}

/// What the server lets the run do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Permission {
    Step,
    /// Nothing yet: ask again.
    Wait,
    /// A client has ended the run, which has played all that comes up to this time.
    EndAt(Time),
}

pub(crate) struct Server {
    socket: Socket,
    start: Time,
    buffer: Span,
    window: Window,
    /// The step count at which the running jobs were last listed.
    listed_at: Option<u64>,
    acknowledged: i64,
    /// The last second that the run has reached.
    latest: i64,
    /// Whether `latest` is the last second of the run.
    is_closed: bool,
    /// Who has asked for the acknowledged second, which the run has yet to reach.
    waiting: Vec<Client>,
    /// Who has sent END.
    ender: Option<Client>,
    last_listened: Instant,
}

impl Server {
    pub(crate) fn start(setup: &Lockstep, start: Time) -> Result<Self, ControlError> {
        let socket = Socket::bind(&setup.endpoint)
            .map_err(|cause| ControlError::Serve { endpoint: setup.endpoint.clone(), cause })?;
        tracing::info!("serving on {}", socket.address);
        Ok(Self {
            socket,
            start,
            buffer: setup.buffer,
            window: Window::default(),
            listed_at: None,
            acknowledged: 0,
            latest: -1,
            is_closed: false,
            waiting: Vec::new(),
            ender: None,
            last_listened: Instant::now(),
        })
    }

    /// Records the seconds before the run's next step, and answers requests. A run that `is_cut_off`
    /// takes no more steps.
    pub(crate) fn attend<I, O>(
        &mut self,
        run: &Simulation<'_, I, O>,
        is_cut_off: bool,
    ) -> Permission {
        let next = run.next_instant().filter(|_| !is_cut_off);
        let end = run.end().filter(|_| !is_cut_off).unwrap_or(run.now());
        // The present instant has been played. One that cuts the run off never will be.
        let unplayed = next.unwrap_or(end.max(run.now() + Span::MICROSECOND));
        let horizon = self.time_of(self.acknowledged) + self.buffer;
        let may_step = next.is_some_and(|next| next <= horizon);
        if self.ender.is_some() {
            // Going on to the horizon keeps the results free of the race between run and client.
            return if may_step { Permission::Step } else { Permission::EndAt(horizon) };
        }

        let known = self.second_before(unplayed);
        self.record(run, known.min(self.second_before(horizon + Span::MICROSECOND)));
        self.is_closed = next.is_none() && self.latest >= known;
        self.answer_waiting();

        if !may_step || self.latest < known {
            self.listen(ATTENTION_SPAN);
            return Permission::Wait;
        }
        if self.last_listened.elapsed() > ATTENTION_SPAN {
            self.last_listened = Instant::now();
            while self.listen(Duration::ZERO) && self.last_listened.elapsed() < ATTENTION_SPAN {}
        }
        Permission::Step
    }

    /// Answers END.
    pub(crate) fn confirm_end(mut self) {
        if let Some(client) = self.ender.take() {
            client.send(&Reply::Ended { ok: true });
        }
    }

    fn time_of(&self, t: i64) -> Time {
        self.start + Span::from_micros(t.saturating_mul(MICROS_PER_SECOND))
    }

    fn second_before(&self, time: Time) -> i64 {
        ((time - self.start).as_micros() - 1).div_euclid(MICROS_PER_SECOND)
    }

    /// Adds the seconds up to `last` to the window, as far as there is room.
    fn record<I, O>(&mut self, run: &Simulation<'_, I, O>, last: i64) {
        while self.window.next() <= last && !self.window.is_full() {
            let is_unchanged = self.listed_at.replace(run.steps()) == Some(run.steps());
            let running =
                self.window.last_running().filter(|_| is_unchanged).unwrap_or_else(|| {
                    let running = run.jobs().filter(|present| present.is_running);
                    running.map(|present| present.job.id.clone()).collect::<Rc<_>>()
                });
            let power = run.world().cluster_at(self.time_of(self.window.next())).power.total();
            self.window.push(Second { running, power });
        }
        self.latest = self.latest.max(last.min(self.window.next() - 1));
    }

    /// Serves a request, if one comes within `patience`.
    fn listen(&mut self, patience: Duration) -> bool {
        if self.ender.is_some() {
            return false;
        }
        let Some((client, request)) = self.socket.receive(patience) else { return false };
        match request {
            Ok(Request::Init) => {
                let reply = match Timestamp::from_microsecond(self.start.offset().as_micros()) {
                    Ok(start) => Reply::Init {
                        init_time: start.display_with_offset(Offset::UTC).to_string(),
                    },
                    Err(cause) => Reply::Error { error: cause.to_string() },
                };
                client.send(&reply);
            }
            Ok(Request::Health) => {
                let (latest_t, last_acked_t) = (self.latest, self.acknowledged);
                let reply = Reply::Health { latest_t, last_acked_t, closed: self.is_closed };
                client.send(&reply);
            }
            Ok(Request::Get(t)) => self.get(client, t),
            Ok(Request::End) => {
                self.refuse_waiting("another client has ended the run");
                self.ender = Some(client);
            }
            Err(error) => client.send(&Reply::Error { error }),
        }
        true
    }

    fn get(&mut self, client: Client, t: i64) {
        let error = if t < self.acknowledged {
            dropped(t, self.acknowledged)
        } else if self.is_closed && t > self.latest {
            past_the_end(t, self.latest)
        } else if t == self.acknowledged && self.waiting.len() >= MOST_WAITING {
            format!("{MOST_WAITING} requests wait for second {t} already")
        } else {
            if t > self.acknowledged {
                self.refuse_waiting(&dropped(self.acknowledged, t));
                self.acknowledged = t;
                self.window.drop_before(t);
            }
            self.waiting.push(client);
            return self.answer_waiting();
        };
        client.send(&Reply::Error { error });
    }

    fn answer_waiting(&mut self) {
        let t = self.acknowledged;
        if let Some(Second { running, power }) = self.window.get(t) {
            let reply = Reply::Second { t, running_ids: running, power_w: power.0 };
            self.waiting.drain(..).for_each(|client| client.send(&reply));
        } else if self.is_closed && !self.waiting.is_empty() {
            self.refuse_waiting(&past_the_end(t, self.latest));
        }
    }

    fn refuse_waiting(&mut self, why: &str) {
        let reply = Reply::Error { error: why.into() };
        self.waiting.drain(..).for_each(|client| client.send(&reply));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.waiting.extend(self.ender.take());
        self.refuse_waiting("the run has stopped without results");
    }
}

fn dropped(t: i64, acknowledged: i64) -> String {
    format!("second {t} has been dropped, because second {acknowledged} was asked for")
}

fn past_the_end(t: i64, last: i64) -> String {
    format!("second {t} is past the end of the run, whose last second is {last}")
}
