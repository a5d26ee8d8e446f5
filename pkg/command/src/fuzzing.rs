//! A way in for `tests/fuzz`, past the child process.

use kwatt_engine::{Order, Policy, PolicyFailed, Turn};

use crate::names::Names;
use crate::replies::{Greeting, Reply};
use crate::{messages, read};

/// A policy whose answers are written beforehand. After the last, it gives no orders.
pub struct Script<'a> {
    lines: std::vec::IntoIter<&'a [u8]>,
    schedules: bool,
    names: Names,
}

impl<'a> Script<'a> {
    /// `None` unless the first line is a greeting.
    pub fn new(output: &'a [u8]) -> Option<Self> {
        let mut lines = Vec::from_iter(output.split_inclusive(|byte| *byte == b'\n')).into_iter();
        let schedules = read(lines.next()?, Greeting::checked).ok()?.schedules;
        Some(Self { lines, schedules, names: Names::default() })
    }
}

impl Policy for Script<'_> {
    fn schedules(&self) -> bool {
        self.schedules
    }

    fn decide(&mut self, turn: Turn<'_>) -> Result<Vec<Order>, PolicyFailed> {
        turn.notices.iter().for_each(|it| _ = messages::event(it, &mut self.names, |_| false));
        let interpret = |reply: Reply| reply.into_orders(turn.now, &self.names);
        read(self.lines.next().unwrap_or(b"{}"), interpret).map_err(|it| PolicyFailed(it.into()))
    }
}
