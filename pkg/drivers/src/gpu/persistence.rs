//! What NVIDIA's driver forgets without persistence mode.

use kwatt_hardware::devices::Board;
use kwatt_tree::FileId;

use super::nvidia::NvidiaFile;
use super::{GpuFile, microwatts};
use crate::blueprint::{Register, Slot};
use crate::{Device, Drivers, Fault, Outcome};

impl Drivers {
    /// Without persistence mode, the driver lets go of an idle GPU and forgets its settings.
    pub(super) fn unload_if_unused(&mut self, index: usize) {
        let settings = self.settings.nvidia[index];
        let Some(gpu) =
            self.gpu(index).ok().filter(|gpu| !settings.is_persistent && !gpu.is_busy())
        else {
            return;
        };
        let Board::Nvidia(nvidia) = &gpu.gpus.board else { return };
        if [Fault::GpuLost, Fault::LimitLocked].iter().any(|it| self.has(*it, Device::Gpu(index))) {
            return;
        }
        let default_uw = microwatts(gpu.gpus.default);
        let drops_locks = nvidia.clocks.as_ref().is_some_and(|clocks| clocks.locks_reset_on_deinit);
        if gpu.limit_uw() != default_uw {
            self.reset(index, GpuFile::Limit, |drivers| {
                drivers.settings.gpu_limits_uw[index] = default_uw
            });
        }
        if drops_locks && settings.gpu_lock.is_some() {
            let file = GpuFile::Nvidia(NvidiaFile::GpuLock);
            self.reset(index, file, |drivers| drivers.settings.nvidia[index].gpu_lock = None);
        }
        if drops_locks && settings.mem_lock.is_some() {
            let file = GpuFile::Nvidia(NvidiaFile::MemLock);
            self.reset(index, file, |drivers| drivers.settings.nvidia[index].mem_lock = None);
        }
    }

    fn reset(&mut self, index: usize, file: GpuFile, reset: impl FnOnce(&mut Self)) {
        let wanted = Register::Gpu(index, file);
        let is_wanted =
            |slot: &Slot| matches!(slot, Slot::Live { register, .. } if *register == wanted);
        // The GPUs' files come last.
        let Some(entry) = self.blueprint.slots.iter().rposition(is_wanted) else { return };
        let file = FileId(entry as u32);
        let before = self.excerpt_of(file);
        self.change(entry..entry + 1, reset);
        self.report(file, Ok(Outcome::ResetPersistenceOff), before);
    }
}
