//! What keeps a node's CPUs busy.

use kwatt_model::Span;
use serde_json::{Value, json};

use super::emulator::Emulator;
use super::error::Result;
use super::spinner::Spinner;
use super::tree::Tree;

pub(super) enum Load<'a> {
    Threads { cpus: &'a [u32], duty_period: Span, spinner: Option<Spinner> },
    Emulated { emulator: &'a Emulator<'a>, before: Option<Value>, is_changed: bool },
}

impl<'a> Load<'a> {
    pub(super) fn new(
        tree: &'a Tree,
        emulator: Option<&'a Emulator<'a>>,
        duty_period: Span,
    ) -> Result<Self> {
        Ok(match emulator {
            Some(emulator) => {
                Self::Emulated { emulator, before: emulator.requested_load()?, is_changed: false }
            }
            None => Self::Threads { cpus: &tree.cpus, duty_period, spinner: None },
        })
    }

    pub(super) fn set(&mut self, share: f64) -> Result<()> {
        match self {
            Self::Threads { cpus, duty_period, spinner } => {
                *spinner = None;
                // Even threads that only wake up would keep an idle package from its deepest sleep.
                if share > 0.0 {
                    *spinner = Some(Spinner::start(cpus, share, duty_period.as_duration())?);
                }
            }
            Self::Emulated { emulator, is_changed, .. } => {
                emulator.request_load(Some(&json!({"cpuUtil": share})))?;
                *is_changed = true;
            }
        }
        Ok(())
    }

    pub(super) fn restore(&mut self) -> Result<()> {
        match self {
            Self::Threads { .. } => self.set(0.0),
            Self::Emulated { is_changed: false, .. } => Ok(()),
            Self::Emulated { emulator, before, .. } => emulator.request_load(before.as_ref()),
        }
    }
}
